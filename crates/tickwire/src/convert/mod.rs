//! `decode` and `encode`: lines of hex to lines of JSON, and back.

mod decode;
mod dump;
mod hex_text;
mod lines;
mod plain_hex;
mod source_code;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Error, Result, anyhow, bail};

use self::lines::{Lines, Numbered};
use crate::input::Input;
use crate::json::Json;
use crate::output::Output;
use crate::protocol::{Codec, Protocol, WireArgs};

/// Turn lines of hex into lines of JSON
#[derive(clap::Args)]
#[command(after_help = "\
A line is one message, with no length prefix. `0x` alone is the empty message.
Hex dumps, C arrays and Python's bytes are read too.

Example:
  echo '05 08 00 01 00 00 00 11' | tickwire decode rtype")]
pub(crate) struct Decode {
    #[command(flatten)]
    source: Source,
}

/// Turn lines of JSON into lines of hex
#[derive(clap::Args)]
#[command(after_help = r#"A line is one message, in the form that `decode` prints.

Example:
  echo '{"chat_cmsg":{"text":"hi"}}' | tickwire encode bnet"#)]
pub(crate) struct Encode {
    #[command(flatten)]
    source: Source,
}

#[derive(clap::Args)]
struct Source {
    /// The protocol of the messages
    protocol: Protocol,
    /// The file to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    wire: WireArgs,
}

impl Decode {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        self.source.convert(out, decode::run)
    }
}

impl Encode {
    pub(crate) fn run(self, mut out: &Output) -> Result<()> {
        self.source.convert(out, move |codec, mut lines, results| {
            while let Some(Numbered { number, content }) = lines.next()? {
                match content.and_then(|line| encode(codec, &line)) {
                    // A blank line would be skipped on the way back.
                    Ok(bytes) if bytes.is_empty() => writeln!(out, "0x")?,
                    Ok(bytes) => writeln!(out, "{}", hex::encode(bytes))?,
                    Err(error) => results.fail(number, error)?,
                }
            }
            Ok(())
        })
    }
}

impl Source {
    fn convert<'a>(
        self,
        out: &'a Output,
        convert: impl FnOnce(&dyn Codec, Lines<Input<'a>>, &mut Results<'_>) -> Result<()>,
    ) -> Result<()> {
        self.wire.check(self.protocol)?;
        let codec = self.protocol.codec(&self.wire)?;
        let input = Input::open(&self.file, out)?;
        let name = input.name().to_owned();
        let mut results = Results { out, failures: 0, first_failure: None };
        let ending = convert(&*codec, Lines::new(input), &mut results);
        // Bad lines come first: a reader of the output who leaves is no failure, and would hide them.
        match (results.first_failure, results.failures) {
            (None, _) => ending.context(name),
            (Some(first), 1) => bail!("{name}, {first}"),
            (Some(first), count) => bail!("{name} has {count} bad lines; the first is {first}"),
        }
    }
}

/// The output, and the bad lines so far.
struct Results<'a> {
    out: &'a Output,
    failures: u64,
    first_failure: Option<String>,
}

impl Results<'_> {
    /// Prints an error in place of a line.
    fn fail(&mut self, number: u64, error: Error) -> Result<()> {
        let error = format!("line {number}: {error:#}");
        self.failures += 1;
        self.first_failure.get_or_insert_with(|| error.clone());
        Ok(self.out.json_line(&serde_json::json!({ "error": error }))?)
    }
}

fn encode(codec: &dyn Codec, line: &str) -> Result<Vec<u8>> {
    let bytes = codec.encode(&Json::parse(line)?)?;
    check_length(codec, &bytes)?;
    Ok(bytes)
}

fn check_length(codec: &dyn Codec, bytes: &[u8]) -> Result<()> {
    let limit = codec.frame_limit();
    if bytes.len() <= limit { Ok(()) } else { Err(too_long(limit)) }
}

fn too_long(limit: usize) -> Error {
    anyhow!("a message is at most {limit} bytes")
}
