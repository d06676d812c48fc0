//! `types`: TypeScript for a scene's schema.
//!
//! The types say what `web/src/tape.ts` makes of each shape, so the two change together.

use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use scene_sync::Schema;
use scene_sync::dynamic::{KindDef, MAX_SCHEMA_LEN, RpcDef, Shape};

use crate::input::Input;
use crate::output::Output;

/// A schema that is laid out with spaces is longer than the text that travels.
const MAX_FILE_LEN: usize = 8 * MAX_SCHEMA_LEN;
/// An array is written as a tuple, which checks its length, while that takes no more than this.
const MAX_TUPLE_TEXT_LEN: usize = 160;
/// An object with no members. `{}` would mean any value at all.
const NOTHING: &str = "Record<never, never>";

/// Write TypeScript for a scene's schema, for use with the JavaScript package
#[derive(clap::Args)]
#[command(after_help = "\
The schema is the text that `Schema::full_text` or `serve scene --print-schema` gives.

Example:
  tickwire serve scene --game skirmish --print-schema | tickwire types > scene.ts")]
pub(crate) struct Args {
    /// The schema's text; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    file: PathBuf,
}

impl Args {
    pub(crate) fn run(self, mut out: &Output) -> Result<()> {
        let input = Input::open(&self.file, out)?;
        let (name, mut text) = (input.name().to_owned(), String::new());
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(input);
        let mut limited = decoded.take(MAX_FILE_LEN as u64 + 1);
        limited.read_to_string(&mut text).with_context(|| format!("cannot read {name}"))?;
        ensure!(text.len() <= MAX_FILE_LEN, "{name} is too large for a schema");
        let schema = text.trim().parse().with_context(|| format!("{name} is not a schema"))?;
        Ok(out.write_all(module(&schema).as_bytes())?)
    }
}

fn module(schema: &Schema) -> String {
    let kinds = block(schema.kinds().map(|it| (it.name(), kind(it))));
    let messages = block(schema.messages().map(|it| (it.name(), type_of(it.shape()))));
    let scene = block([("kinds", kinds), ("messages", messages)].into_iter());
    format!(
        "// Written by `tickwire types`. Run it again when the schema changes.\n\n\
         import type {{ Schema }} from \"tickwire\";\n\n\
         export interface Scene {scene}\n\n\
         /** Give it to `connect`, which then has these types, and checks them with the server. */\n\
         export const schema = {} as Schema<Scene>;\n",
        quoted(&schema.full_text())
    )
}

fn kind(kind: &KindDef) -> String {
    let properties = block(kind.properties().map(|it| (it.name(), type_of(it.shape()))));
    let inputs = block(kind.properties().filter_map(|it| Some((it.name(), type_of(it.input()?)))));
    let rpcs = block(kind.rpcs().map(|it| (it.name(), rpc(it))));
    block([("properties", properties), ("inputs", inputs), ("rpcs", rpcs)].into_iter())
}

fn rpc(rpc: &RpcDef) -> String {
    let parts = [("arguments", Some(rpc.arguments())), ("reply", rpc.reply())];
    object(parts.into_iter().filter_map(|(name, shape)| Some((name, shape?))))
}

fn type_of(shape: &Shape) -> String {
    let tuple = |parts: Vec<String>| format!("[{}]", parts.join(", "));
    match shape {
        Shape::Bool => "boolean".into(),
        Shape::U64 | Shape::I64 => "bigint".into(),
        Shape::Quaternion(_) => "[x: number, y: number, z: number, w: number]".into(),
        Shape::String => "string".into(),
        Shape::Option(item) => format!("{} | null", type_of(item)),
        Shape::List(item) => format!("Array<{}>", type_of(item)),
        Shape::Array(len, item) => match type_of(item) {
            item if len.saturating_mul(item.len()) <= MAX_TUPLE_TEXT_LEN => tuple(vec![item; *len]),
            item => format!("Array<{item}>"),
        },
        Shape::Tuple(parts) => match &parts[..] {
            [] => "undefined".into(),
            [only] => type_of(only),
            _ => tuple(parts.iter().map(type_of).collect()),
        },
        Shape::Struct(fields) => object(fields.iter().map(|(name, shape)| (&**name, shape))),
        Shape::Enum(variants) => {
            let variants = variants.iter().map(|(name, shape)| match shape {
                Shape::Tuple(parts) if parts.is_empty() => quoted(name),
                _ => object([(&**name, shape)].into_iter()),
            });
            variants.collect::<Vec<_>>().join(" | ")
        }
        _ => "number".into(),
    }
}

/// An object's type on one line.
fn object<'a>(fields: impl Iterator<Item = (&'a str, &'a Shape)>) -> String {
    let fields: Vec<_> =
        fields.map(|(name, shape)| format!("{}: {}", key(name), type_of(shape))).collect();
    if fields.is_empty() { NOTHING.into() } else { format!("{{ {} }}", fields.join("; ")) }
}

/// An object's type with a line for each member.
fn block<'a>(members: impl Iterator<Item = (&'a str, String)>) -> String {
    let line = |(name, member): (_, String)| {
        format!("  {}: {};\n", key(name), member.replace('\n', "\n  "))
    };
    let lines: String = members.map(line).collect();
    if lines.is_empty() { NOTHING.into() } else { format!("{{\n{lines}}}") }
}

fn key(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name.into() } else { quoted(name) }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
