//! `--plot`: a chart with a panel for each direction.

use std::path::PathBuf;

use anyhow::Result;

use super::view::{Content, Entry, View};
use crate::capture::Side;
use crate::chart::Chart;
use crate::output::{self, Output};

pub(super) struct Plot<'a> {
    chart: Chart,
    path: PathBuf,
    out: &'a Output,
}

impl<'a> Plot<'a> {
    pub(super) fn new(path: PathBuf, out: &'a Output) -> Self {
        Self { chart: Chart::new(&["Server to client", "Client to server"]), path, out }
    }
}

impl View for Plot<'_> {
    fn show(&mut self, entry: &Entry<'_>) -> Result<()> {
        if !matches!(entry.content, Content::End(_)) {
            let seconds = entry.time.unwrap_or_default().seconds();
            self.chart.add(
                usize::from(entry.from == Side::Client),
                seconds,
                entry.kind(),
                entry.size,
            );
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        output::save(&self.path, self.chart.to_svg()?.as_bytes(), self.out)?;
        self.out.remark(format_args!("wrote {}", self.path.display()));
        Ok(())
    }
}
