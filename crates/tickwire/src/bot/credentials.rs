//! The file of `--credentials`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;

use crate::input::{self, Input};
use crate::output::Output;

/// A kibibyte for each of the most clients.
const MAX_FILE_LEN: u64 = 64 << 20;

/// At least `wanted` names, each with its password.
pub(super) fn read(path: &Path, wanted: usize, out: &Output) -> Result<Vec<(String, String)>> {
    let input = Input::open(path, out)?;
    let file = input.name().to_owned();
    let lines = BufReader::new(DecodeReaderBytes::new(input).take(MAX_FILE_LEN)).lines();
    let (mut all, mut first_lines) = (Vec::new(), HashMap::new());
    let mut has_warned = false;
    for (number, line) in (1..).zip(lines) {
        let place = || format!("{file}, line {number}");
        let line = line.with_context(place)?;
        if line.trim().is_empty() {
            continue;
        }
        // The line is never quoted, since it may be a password.
        let Some((name, password)) = line.split_once(':') else {
            bail!("{}: expected name:password", place())
        };
        if let Some(first) = first_lines.insert(name.trim().to_ascii_lowercase(), number) {
            bail!(
                "{}: the name is also on line {first}, and an account can play only once",
                place()
            );
        }
        if !has_warned && let Some(doubt) = input::doubt_about(password) {
            out.remark(format_args!("warning: {}: {doubt}", place()));
            has_warned = true;
        }
        all.push((name.trim().into(), password.into()));
    }
    ensure!(
        all.len() >= wanted,
        "{file} has {} name:password lines, and --clients is {wanted}",
        all.len()
    );
    Ok(all)
}
