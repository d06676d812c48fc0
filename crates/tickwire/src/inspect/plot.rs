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
            let (panel, mut rest) = (usize::from(entry.from == Side::Client), entry.size);
            if let Content::Message(message) = entry.content {
                for (name, size) in &message.shares {
                    self.chart.add(panel, seconds, name, *size);
                    rest = rest.saturating_sub(*size);
                }
            }
            self.chart.add(panel, seconds, entry.kind(), rest);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        output::save(&self.path, self.chart.to_svg()?.as_bytes(), self.out)?;
        self.out.remark(format_args!("wrote {}", self.path.display()));
        Ok(())
    }
}
