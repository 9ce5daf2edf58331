//! Settles the target of a module from the caller's choice and the functions' attributes.

use wavefold_ir::{Diagnostic, Function, Module, Position, Result};
use wavefold_isa::Target;

/// The features in a `target-features` attribute that are settings. The others only repeat what the chip has.
const SETTINGS: [&str; 5] = ["wavefrontsize32", "wavefrontsize64", "xnack", "sramecc", "cumode"];

/// `chip`, a name such as `gfx942` or a target ID such as `gfx942:xnack-`, overrides `target-cpu`. `features`, a list
/// such as `+wavefrontsize64`, applies after `target-features`.
pub fn choose_target(module: &Module, chip: Option<&str>, features: &str) -> Result<Target> {
    let refuse = |position, error: &dyn std::error::Error| Diagnostic::error(position, error.to_string());
    let configure = |target: Target| target.with_features(features).map_err(|error| refuse(Position::UNKNOWN, &error));
    let given = chip.map(|chip| named(chip, Position::UNKNOWN)).transpose()?;

    let has_kernels = module.functions.iter().any(|function| function.is_kernel);
    let mut chosen: Option<(&Function, Target)> = None;
    let mut last_attributes = None;
    for function in module.functions.iter().filter(|f| f.is_kernel == has_kernels && !f.is_declaration()) {
        let attributes = (function.attribute("target-cpu"), function.attribute("target-features"));
        if last_attributes.replace(attributes) == Some(attributes) {
            continue;
        }
        let mut target = match (given, attributes.0) {
            (Some(target), _) => target,
            (None, Some(chip)) => named(chip, function.position)?,
            (None, None) => continue,
        };
        for item in attributes.1.unwrap_or_default().split(',') {
            if item.get(1..).is_some_and(|name| SETTINGS.contains(&name)) {
                target = target.with_features(item).map_err(|error| refuse(function.position, &error))?;
            }
        }
        let target = configure(target)?;
        let (first, agreed) = *chosen.get_or_insert((function, target));
        if agreed != target {
            let (name, first) = (function.name.escape_debug(), first.name.escape_debug());
            let message = format!("`{name}` is for another target, or has other target features, than `{first}`");
            return Err(Diagnostic::error(function.position, message).help("choose with `--mcpu` and `--mattr`"));
        }
    }
    match (chosen, given) {
        (Some((_, target)), _) => Ok(target),
        (None, Some(target)) => configure(target),
        (None, None) => Err(Diagnostic::error(Position::UNKNOWN, "no target is given")
            .help("name one with `--mcpu`, such as `--mcpu gfx942`")),
    }
}

fn named(id: &str, position: Position) -> Result<Target> {
    id.parse::<Target>().map_err(|error| Diagnostic::error(position, error.to_string()))
}
