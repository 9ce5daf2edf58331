//! Draws register pressure as an SVG, with one panel for each kernel.

use wavefold_check::program;
use wavefold_isa::Target;
use wavefold_object::CodeObject;

use crate::pressure::{self, Pressure};
use crate::{KernelStats, UnknownTarget, printable};

const WIDTH: u32 = 960;
const PANEL_HEIGHT: u32 = 320;
/// The edges of a panel's plotting area.
const LEFT: f64 = 60.0;
const RIGHT: f64 = 880.0;
const TOP: f64 = 56.0;
const BOTTOM: f64 = 276.0;
const LABEL_HEIGHT: f64 = 12.0;

const STYLE: &str = "text{font:12px sans-serif;fill:#444}.title{font-size:15px;fill:#000}.end{text-anchor:end}\
    .step{stroke:#aaa;stroke-dasharray:4 4}.axis{stroke:#444;fill:none}\
    .vector{fill:#1f6fb4}polygon.vector{fill-opacity:.3;stroke:#1f6fb4}\
    .scalar{fill:#c85a00}polyline.scalar{fill:none;stroke:#c85a00}";

/// Plots the kernels whose names pass the test.
pub fn plot(object: &CodeObject, is_wanted: impl Fn(&str) -> bool) -> Result<String, UnknownTarget> {
    let (mut panels, mut height) = (String::new(), 0);
    program::for_each(object, |program| {
        if let Some(kernel) = program.kernel.filter(|kernel| is_wanted(&kernel.name)) {
            let pressure = pressure::along(program, kernel.code.clone());
            let panel = panel(&KernelStats::new(kernel, program), &pressure, &program.target);
            panels += &format!("<g transform='translate(0 {height})'>\n{panel}</g>\n");
            height += PANEL_HEIGHT;
        }
    })?;
    Ok(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}'>\n\
         <style>{STYLE}</style>\n<rect width='100%' height='100%' fill='#fff'/>\n{panels}</svg>\n"
    ))
}

fn text(x: f64, y: f64, class: &str, text: &str) -> String {
    format!("<text x='{x}' y='{y:.1}' class='{class}'>{}</text>\n", html_escape::encode_text(text))
}

fn panel(stats: &KernelStats, pressure: &[Pressure], target: &Target) -> String {
    let peak = |bank: fn(&Pressure) -> u32| pressure.iter().map(bank).max().unwrap_or(0);
    let (vector, scalar) = (peak(|at| at.vector), peak(|at| at.scalar));
    // The scale reaches the first occupancy step at or above all that is drawn.
    let most = vector.max(scalar).max(stats.vgprs);
    let steps = || (1..=target.max_waves()).rev().map(|waves| target.vector_register_budget(waves));
    let scale = steps().find(|&registers| registers >= most).unwrap_or(most);
    let y = |registers: u32| BOTTOM - (BOTTOM - TOP) * f64::from(registers) / f64::from(scale);

    let mut svg = text(LEFT, 22.0, "title", &format!("{} on {}", printable(&stats.kernel), stats.target));
    svg += &text(LEFT, 42.0, "vector", &format!("live vector registers: at most {vector} of {}", stats.vgprs));
    svg += &text(LEFT + 290.0, 42.0, "scalar", &format!("live scalar registers: at most {scalar} of {}", stats.sgprs));
    svg += &text(RIGHT, 42.0, "end", &format!("{} waves, limited by {}", stats.waves, stats.limited_by));

    let mut last = f64::NEG_INFINITY;
    for registers in steps().rev().filter(|&registers| registers <= scale) {
        let y = y(registers);
        if y - last >= LABEL_HEIGHT {
            svg += &format!("<path class='step' d='M{LEFT} {y:.1}H{RIGHT}'/>\n");
            svg += &text(LEFT - 6.0, y + 4.0, "end", &registers.to_string());
            svg += &text(RIGHT + 6.0, y + 4.0, "", &format!("waves: {}", target.occupancy(registers, 0)));
            last = y;
        }
    }

    // Where instructions outnumber pixels, each pixel shows the most of its share.
    let share = pressure.len().div_ceil((RIGHT - LEFT) as usize).max(1);
    let x = |index: usize| LEFT + (RIGHT - LEFT) * index.min(pressure.len()) as f64 / pressure.len() as f64;
    let points = |bank: fn(&Pressure) -> u32| -> String {
        let step = |(index, run): (usize, &[Pressure])| {
            let y = y(run.iter().map(bank).max().unwrap_or(0));
            format!("{:.1},{y:.1} {:.1},{y:.1} ", x(index * share), x((index + 1) * share))
        };
        pressure.chunks(share).enumerate().map(step).collect()
    };
    svg += &format!("<polygon class='vector' points='{LEFT},{BOTTOM} {}{RIGHT},{BOTTOM}'/>\n", points(|at| at.vector));
    svg += &format!("<polyline class='scalar' points='{}'/>\n", points(|at| at.scalar));
    svg += &format!("<path class='axis' d='M{LEFT} {TOP}V{BOTTOM}H{RIGHT}'/>\n");
    svg += &text(LEFT - 6.0, BOTTOM + 4.0, "end", "0");
    svg + &text(RIGHT, BOTTOM + 18.0, "end", &format!("{} instructions, in order of address", pressure.len()))
}
