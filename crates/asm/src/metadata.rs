//! The metadata note: YAML in assembly text, MessagePack in an object.

use rmpv::Value;
use wavefold_object::Metadata;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{Marker, TScalarStyle};
use yaml_rust2::{Yaml, YamlEmitter};

use crate::error::Fault;

const MAX_DEPTH: usize = 32;
/// YAML looks only 1,024 characters ahead for a key's colon.
const MAX_KEY_BYTES: usize = 1000;

/// The index of the line at fault, if it is one line.
type Failure = (Option<usize>, Fault);

fn failure(marker: &Marker, message: &str) -> Failure {
    (marker.line().checked_sub(1), Fault::new(marker.col(), format!("the metadata {message}")))
}

pub fn from_yaml<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Vec<u8>, Failure> {
    let text = String::from_iter(lines.flat_map(|line| [without_comment(line), "\n"]));
    let mut parser = Parser::new_from_str(&text);
    // The items of each open map or list, above those of the whole text.
    let mut open = vec![Vec::new()];
    loop {
        let (event, marker) =
            parser.next_token().map_err(|error| failure(error.marker(), &format!("is not YAML: {}", error.info())))?;
        let value = match event {
            Event::StreamEnd => break,
            Event::Alias(_) => return Err(failure(&marker, "cannot have aliases")),
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() > MAX_DEPTH => {
                return Err(failure(&marker, &format!("nests more than {MAX_DEPTH} deep")));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd => Value::Array(open.pop().unwrap_or_default()),
            Event::MappingEnd => sorted_map(&open.pop().unwrap_or_default())
                .ok_or_else(|| failure(&marker, "repeats a key of the map that ends here"))?,
            Event::Scalar(text, TScalarStyle::Plain, _, tag) if tag.as_ref().is_none_or(|tag| tag.suffix != "str") => {
                scalar(&text)
            }
            Event::Scalar(text, ..) => text.into(),
            _ => continue,
        };
        open.last_mut().into_iter().for_each(|items| items.push(value.clone()));
    }
    let whole = |message: String| (None, Fault::new(0, message));
    let [value @ Value::Map(_)] = &open[0][..] else { return Err(whole("the metadata must be one YAML map".into())) };
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).map_err(|error| whole(error.to_string()))?;
    Metadata::from_message_pack(&bytes).map_err(|error| whole(error.to_string()))?;
    Ok(bytes)
}

/// The assembler's comments count within the block too, outside quotes.
fn without_comment(line: &str) -> &str {
    let (mut quote, mut is_escaped) = (None, false);
    let mut previous = ' ';
    for (index, character) in line.char_indices() {
        match quote {
            None if character == ';' || line[index..].starts_with("//") => return &line[..index],
            None if matches!(character, '"' | '\'') && " \t[{,'".contains(previous) => quote = Some(character),
            Some(open) if character == open && !is_escaped => quote = None,
            _ => {}
        }
        (is_escaped, previous) = (quote == Some('"') && character == '\\' && !is_escaped, character);
    }
    line
}

fn scalar(text: &str) -> Value {
    match (text.parse::<u64>(), Yaml::from_str(text)) {
        (Ok(number), _) => number.into(),
        (_, Yaml::Integer(number)) => number.into(),
        (_, Yaml::Boolean(truth)) => truth.into(),
        (_, Yaml::Null) if text == "~" => Value::Nil,
        (_, real @ Yaml::Real(_)) if text.contains('.') => real.as_f64().map_or_else(|| text.into(), Value::from),
        _ => text.into(),
    }
}

/// Keys and values by turns. LLVM writes a map in the order of its keys.
fn sorted_map(items: &[Value]) -> Option<Value> {
    let mut pairs = Vec::from_iter(items.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone())));
    pairs.sort_by(|one, other| one.0.as_str().cmp(&other.0.as_str()));
    pairs.is_sorted_by(|one, other| one.0 != other.0).then_some(Value::Map(pairs))
}

pub fn to_yaml(mut bytes: &[u8], out: &mut String) -> Result<(), String> {
    let value =
        rmpv::decode::read_value_with_max_depth(&mut bytes, 4 * MAX_DEPTH).map_err(|error| error.to_string())?;
    YamlEmitter::new(out).dump(&yaml(&value)?).map_err(|error| error.to_string())?;
    out.push_str("\n...\n");
    Ok(())
}

fn yaml(value: &Value) -> Result<Yaml, String> {
    Ok(match value {
        Value::Nil => Yaml::Null,
        Value::Boolean(truth) => Yaml::Boolean(*truth),
        // The emitter writes a real's text as it is, which also serves for a number that is too large for its integers.
        Value::Integer(number) => Yaml::Real(number.to_string()),
        Value::F32(_) | Value::F64(_) => Yaml::Real(format!("{:?}", value.as_f64().unwrap_or_default())),
        Value::String(text) => text_scalar(text.as_str().ok_or("a string is not UTF-8")?),
        Value::Array(items) => Yaml::Array(items.iter().map(yaml).collect::<Result<_, _>>()?),
        Value::Map(pairs) => {
            let pair = |(key, value): &(Value, Value)| match yaml(key)? {
                Yaml::Real(text) if text.len() > MAX_KEY_BYTES => Err("a key is too long for YAML".to_owned()),
                key => Ok((key, yaml(value)?)),
            };
            Yaml::Hash(pairs.iter().map(pair).collect::<Result<_, _>>()?)
        }
        Value::Binary(_) | Value::Ext(..) => return Err("it holds binary data".into()),
    })
}

/// A string as LLVM reads it back: bare if it is a simple name, and tagged if quotes alone might not keep it a string.
fn text_scalar(text: &str) -> Yaml {
    let is_simple = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    let is_word = text.trim_start_matches('.').starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    let other_types =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity", ".nan", ".inf"];
    if is_simple && is_word && !other_types.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Yaml::Real(text.into());
    }
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ => format!("\\U{:08x}", u32::from(character)),
    };
    Yaml::Real(format!("{}\"{}\"", if is_simple { "!str " } else { "" }, String::from_iter(text.chars().map(escape))))
}
