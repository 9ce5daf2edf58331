//! Turns a `run` directive into a launch, and plain functions into kernels.
//!
//! A wrapper kernel takes a function's pointer and `inreg` arguments as its own, so they are uniform. It has two more
//! buffers, with a record for each lane: one holds the other arguments, and one takes the result.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde_json::{Value, json};
use wavefold_ir::{Function, Kind, Linkage, Module, Param, ParamAttributes, Type, space};

const LANES: usize = 64;
const RECORD_SHIFT: u32 = 9;
const RECORD_BYTES: usize = 1 << RECORD_SHIFT;

fn is_uniform(param: &Param) -> bool {
    param.ty.kind == Kind::Pointer || param.attributes.contains(ParamAttributes::IN_REGISTER)
}

/// The room that an argument takes in its lane's record.
fn slot_bytes(ty: Type) -> usize {
    ty.stored_bytes().next_multiple_of(16) as usize
}

/// A kernel for each function that is not `internal`, unless the module has kernels of its own.
pub fn wrappers(module: &Module) -> Result<String> {
    if module.functions.iter().any(|function| function.is_kernel) {
        return Ok(String::new());
    }
    let wrapped = module.functions.iter().filter(|f| !f.is_declaration() && f.linkage != Linkage::Internal);
    let mut text = wrapped.map(wrapper).collect::<Result<String>>()?;
    if !module.functions.iter().any(|function| function.name == "llvm.amdgcn.workitem.id.x") {
        text += "declare i32 @llvm.amdgcn.workitem.id.x()\n";
    }
    Ok(text)
}

fn wrapper(function: &Function) -> Result<String> {
    let Function { name, result, .. } = function;
    let (mut params, mut loads, mut arguments, mut offset) = (String::new(), String::new(), Vec::new(), 0);
    for (index, param) in function.params.iter().enumerate() {
        let ty = param.ty;
        arguments.push(format!("{ty} %a{index}"));
        if is_uniform(param) {
            write!(params, ", {ty} %a{index}")?;
        } else {
            writeln!(loads, "  %p{index} = getelementptr inbounds i8, ptr addrspace(1) %record, i64 {offset}")?;
            writeln!(loads, "  %a{index} = load volatile {ty}, ptr addrspace(1) %p{index}, align 16")?;
            offset += slot_bytes(ty);
        }
    }
    ensure!(offset <= RECORD_BYTES, "the arguments of `{name}` take more than {RECORD_BYTES} bytes");
    let mut call = format!("call {result} @\"{name}\"({})", arguments.join(", "));
    if *result != Type::VOID {
        call = format!("%result = {call}\n  store volatile {result} %result, ptr addrspace(1) %place, align 16");
    }
    Ok(format!(
        "define amdgpu_kernel void @\"run_{name}\"(ptr addrspace(1) %in, ptr addrspace(1) %out{params}) \
         \"amdgpu-flat-work-group-size\"=\"1,{LANES}\" {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %narrow = shl nuw nsw i32 %lane, {RECORD_SHIFT}
  %offset = zext i32 %narrow to i64
  %record = getelementptr inbounds i8, ptr addrspace(1) %in, i64 %offset
  %place = getelementptr inbounds i8, ptr addrspace(1) %out, i64 %offset
{loads}  {call}
  ret void
}}
"
    ))
}

/// Drops the shift with which a wrapper finds its lane's record, so that checks see only the function's own arithmetic.
pub fn without_lane_offsets(assembly: &str) -> String {
    let shift = Regex::new(&format!(r"(?m)^\s*v_lshlrev_b32\w* v\d+, {RECORD_SHIFT}, v0\n")).unwrap();
    shift.replace_all(assembly, "").into_owned()
}

/// Splits at the commas that no bracket encloses.
fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(matches!(c, '[' | '<')) - i32::from(matches!(c, ']' | '>'));
        c == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// The items of `[a, b * 3]`, or the one item that has no brackets.
fn items(text: &str) -> Result<Vec<&str>> {
    let mut items = Vec::new();
    for item in enclosed(text, '[', ']').map_or(vec![text], split) {
        let (item, count) = item.rsplit_once(" * ").unwrap_or((item, "1"));
        items.extend(std::iter::repeat_n(item, count.parse()?));
    }
    Ok(items)
}

fn number(text: &str, ty: Type) -> Result<u128> {
    Ok(match (text.strip_prefix("0x"), ty.kind) {
        (Some(digits), _) => u128::from_str_radix(&digits.replace('_', ""), 16)?,
        (_, Kind::Half) => half::f16::from_f64(text.parse()?).to_bits().into(),
        (_, Kind::BFloat) => half::bf16::from_f64(text.parse()?).to_bits().into(),
        (_, Kind::Float) => text.parse::<f32>()?.to_bits().into(),
        (_, Kind::Double) => text.parse::<f64>()?.to_bits().into(),
        _ => text.parse::<i128>()? as u128,
    })
}

/// A scalar or a vector as it lies in memory. A scalar stands for a vector with that value in each element.
fn bytes(text: &str, ty: Type) -> Result<Vec<u8>> {
    let elements = enclosed(text, '<', '>').map_or(vec![text; ty.lanes() as usize], split);
    ensure!(elements.len() == ty.lanes() as usize, "`{text}` is not a {ty}");
    let (mut bytes, width) = (vec![0; ty.stored_bytes() as usize], ty.element_bits() as usize);
    for (index, element) in elements.into_iter().enumerate() {
        let value = number(element, ty).with_context(|| format!("`{element}`"))?;
        for bit in (0..width).filter(|&bit| value >> bit.min(127) & 1 != 0).map(|bit| index * width + bit) {
            bytes[bit / 8] |= 1 << (bit % 8);
        }
    }
    Ok(bytes)
}

/// Writes a value into each lane's record. A list repeats until all lanes have one.
fn fill_records(records: &mut [u8], offset: usize, text: &str, ty: Type) -> Result<()> {
    for (record, item) in records.chunks_mut(RECORD_BYTES).zip(items(text)?.into_iter().cycle()) {
        record[offset..][..ty.stored_bytes() as usize].copy_from_slice(&bytes(item, ty)?);
    }
    Ok(())
}

const ELEMENTS: [(&str, Type); 8] = [
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("f16", Type::HALF),
    ("bf16", Type::BFLOAT),
    ("f32", Type::FLOAT),
    ("f64", Type::DOUBLE),
];

/// Floats compare by their bits, unless a tolerance is given or a `nan` is expected.
fn buffer(initial: &[u8], expected: &[u8], text: &str, ty: Type, ulp: Option<u32>) -> Value {
    let size = initial.len().max(expected.len());
    let mut buffer =
        json!({"size": size, "init": {"hex": hex::encode(initial)}, "expect": {"hex": hex::encode(expected)}});
    if ty.is_float() && (ulp.is_some() || text.contains("nan")) {
        buffer["type"] = ELEMENTS.iter().find(|&&(_, element)| element == ty.element()).map(|&(name, _)| name).into();
        buffer["ulp"] = ulp.unwrap_or(0).into();
    } else if [16, 32, 64].contains(&ty.element_bits()) {
        buffer["type"] = format!("u{}", ty.element_bits()).into();
    }
    json!({"buffer": buffer})
}

fn uniform_argument(text: &str, ty: Type, ulp: Option<u32>) -> Result<Value> {
    if ty.kind != Kind::Pointer {
        let mut value = bytes(text, ty)?;
        value.resize(value.len().next_power_of_two(), 0);
        return Ok(json!({"value": hex::encode(value)}));
    } else if ty.detail == space::LOCAL {
        return Ok(json!({"local": text.parse::<u32>()?}));
    }
    let (name, lists) = text.split_at(text.find('[').with_context(|| format!("`{text}` is not a buffer"))?);
    let &(_, element) =
        ELEMENTS.iter().find(|(known, _)| *known == name).with_context(|| format!("no type `{name}`"))?;
    let (initial, expected) = lists.split_once(" to ").unwrap_or((lists, "[]"));
    let contents =
        |list| anyhow::Ok(items(list)?.iter().map(|item| bytes(item, element)).collect::<Result<Vec<_>>>()?.concat());
    Ok(buffer(&contents(initial)?, &contents(expected)?, expected, element, ulp))
}

/// The launch file for `name(arguments) == result, setting 1, …`.
pub fn describe(line: &str, module: &Module) -> Result<String> {
    let (name, rest) = line.split_once('(').context("no arguments")?;
    let (arguments, rest) = rest.split_once(')').context("no closing parenthesis")?;
    let function = module.functions.iter().find(|function| function.name == name).context("no such function")?;
    let arguments = split(arguments);
    ensure!(arguments.len() == function.params.len(), "`{name}` takes {} arguments", function.params.len());

    let mut run = json!({"name": name, "kernel": name, "grid": [1, 1, 1], "block": [LANES, 1, 1]});
    let (mut result, mut ulp) = (None, None);
    for setting in split(rest) {
        match setting.split_once(' ') {
            Some(("==", text)) => result = Some(text),
            Some(("ulp", count)) => ulp = Some(count.parse()?),
            Some(("dynamic_lds", bytes)) => run["dynamic_lds"] = bytes.parse::<u32>()?.into(),
            Some((key @ ("grid" | "block"), extents)) => {
                for (axis, extent) in extents.split('x').enumerate() {
                    run[key][axis] = extent.parse::<u32>()?.into();
                }
            }
            _ => bail!("unknown setting `{setting}`"),
        }
    }

    let (mut args, mut records, mut offset) = (Vec::new(), vec![0; LANES * RECORD_BYTES], 0);
    for (text, param) in arguments.into_iter().zip(&function.params) {
        if function.is_kernel || is_uniform(param) {
            args.push(uniform_argument(text, param.ty, ulp)?);
        } else {
            fill_records(&mut records, offset, text, param.ty)?;
            offset += slot_bytes(param.ty);
        }
    }
    ensure!(result.is_some() == (function.result != Type::VOID), "give `== result` exactly if the function has one");
    if !function.is_kernel {
        let mut results = vec![0; LANES * RECORD_BYTES];
        if let Some(text) = result {
            fill_records(&mut results, 0, text, function.result)?;
        }
        let results = buffer(&[], &results, result.unwrap_or_default(), function.result, ulp);
        args.splice(0..0, [buffer(&records, &[], "", Type::I8, None), results]);
        run["kernel"] = format!("run_{name}").into();
    }
    run["args"] = args.into();
    Ok(json!({"runs": [run]}).to_string())
}
