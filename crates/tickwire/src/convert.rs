//! `decode` and `encode`: lines of hex to lines of JSON, and back.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;

use crate::input::Input;
use crate::json::Json;
use crate::output::Output;
use crate::protocol::{Codec, Protocol, WireArgs};

/// Room for the largest message, 1 MiB, in its longest spelling.
const MAX_LINE: u64 = 32 << 20;

/// Turn lines of hex into lines of JSON
#[derive(clap::Args)]
#[command(after_help = "\
A line is one message, with no length prefix. `0x` alone is the empty message.

Example:
  echo '05 08 00 01 00 00 00 11' | tickwire decode rtype")]
pub(crate) struct Decode {
    #[command(flatten)]
    lines: Lines,
}

/// Turn lines of JSON into lines of hex
#[derive(clap::Args)]
#[command(after_help = r#"A line is one message, in the form that `decode` prints.

Example:
  echo '{"chat_cmsg":{"text":"hi"}}' | tickwire encode bnet"#)]
pub(crate) struct Encode {
    #[command(flatten)]
    lines: Lines,
}

#[derive(clap::Args)]
struct Lines {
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
        self.lines.convert(out, |codec, line| {
            Ok(serde_json::to_string(&codec.decode(&parse_hex(line)?)?.value)?)
        })
    }
}

impl Encode {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        self.lines.convert(out, |codec, line| {
            let bytes = codec.encode(&Json::parse(line)?)?;
            // A blank line would be skipped on the way back.
            Ok(if bytes.is_empty() { "0x".into() } else { hex::encode(bytes) })
        })
    }
}

impl Lines {
    fn convert(
        self,
        mut out: &Output,
        convert: impl Fn(&dyn Codec, &str) -> Result<String>,
    ) -> Result<()> {
        self.wire.check(self.protocol)?;
        let codec = self.protocol.codec(&self.wire)?;
        let input = Input::open(&self.file, out)?;
        let name = input.name().to_owned();
        let mut input = BufReader::with_capacity(64 << 10, DecodeReaderBytes::new(input));
        let (mut line, mut failures, mut first_failure) = (Vec::new(), 0u64, None);
        for number in 1u64.. {
            line.clear();
            let length = (input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut line))
                .with_context(|| format!("cannot read {name}"))?;
            let text = match length as u64 {
                0 => break,
                length if length > MAX_LINE && !line.ends_with(b"\n") => {
                    input.skip_until(b'\n')?;
                    Err(anyhow!("over 32 MiB long; each line must hold one message"))
                }
                _ => str::from_utf8(&line).context("not text; save the file as UTF-8"),
            };
            let result = match text.map(|text| text.trim_start_matches('\u{feff}').trim()) {
                Ok("") => continue,
                text => text.and_then(|text| convert(&*codec, text)),
            };
            match result {
                Ok(converted) => writeln!(out, "{converted}")?,
                Err(error) => {
                    let error = format!("line {number}: {error:#}");
                    out.json_line(&serde_json::json!({ "error": error }))?;
                    failures += 1;
                    first_failure.get_or_insert(error);
                }
            }
        }
        match first_failure {
            None => Ok(()),
            Some(first) if failures == 1 => bail!("{name}, {first}"),
            Some(first) => bail!("{name} has {failures} bad lines; the first is {first}"),
        }
    }
}

fn parse_hex(line: &str) -> Result<Vec<u8>> {
    let line = line.to_ascii_lowercase();
    // A lone carriage return may have ended a message, so it must not join two.
    let is_separator = |c: char| matches!(c, ':' | ',' | '-') || (c.is_whitespace() && c != '\r');
    let mut bytes = Vec::with_capacity(line.len() / 2);
    for group in line.split(is_separator).flat_map(|group| group.split("0x")) {
        let column = |at: usize| {
            line[..group.as_ptr().addr() - line.as_ptr().addr() + at].chars().count() + 1
        };
        match group.char_indices().find(|(_, c)| !c.is_ascii_hexdigit()) {
            Some((0, '{')) => bail!("this looks like JSON, not hex; try `tickwire encode`"),
            Some((_, '\r')) => {
                bail!("lines end in a lone carriage return; save them with LF or CRLF")
            }
            Some((at, c)) => bail!("{c:?} at column {} is not a hex digit", column(at)),
            None => ensure!(
                group.len() % 2 == 0,
                "an odd number of hex digits starts at column {}; write two for each byte",
                column(0)
            ),
        }
        bytes.extend(hex::decode(group)?);
    }
    ensure!(!bytes.is_empty() || line == "0x", "no hex digits; write 0x for the empty message");
    Ok(bytes)
}
