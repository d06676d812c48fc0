//! `--pcap` and `--plot`.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use anyhow::{Context, Result};
use tickwire_core::Instant;
use tickwire_net::Recorder;
use tickwire_sim::{Record, RecordKind};

use crate::inspect;
use crate::output::Output;
use crate::recording::Labels;

#[derive(Clone, Copy, Default)]
pub(super) struct Wanted<'a> {
    pub(super) pcap: Option<&'a Path>,
    pub(super) plot: Option<&'a Path>,
}

pub(super) struct Files<'a> {
    pub(super) server: Option<Recorder>,
    pub(super) player: Option<Recorder>,
    /// The chart is `inspect`'s, of a temporary recording of the player.
    plot: Option<(File, &'a Path)>,
}

impl<'a> Files<'a> {
    pub(super) fn new(wanted: Wanted<'a>, labels: &Labels) -> Result<Self> {
        let plot =
            wanted.plot.map(|path| tempfile::tempfile().map(|file| (file, path))).transpose()?;
        Ok(Self {
            server: wanted.pcap.map(|path| labels.create(path)).transpose()?,
            player: plot.as_ref().map(|(file, _)| labels.start(file.try_clone()?)).transpose()?,
            plot,
        })
    }

    pub(super) fn add(&mut self, server: Vec<Record>, player: Vec<Record>) -> Result<()> {
        for (recorder, records) in [(&mut self.server, server), (&mut self.player, player)] {
            if let Some(recorder) = recorder {
                let written = records.into_iter().try_for_each(|record| write(recorder, record));
                written.and_then(|()| recorder.flush()).context("cannot write the recording")?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, out: &Output) -> Result<()> {
        let Some((mut file, path)) = self.plot else { return Ok(()) };
        file.rewind()?;
        inspect::plot(file, path, out).context("cannot draw the first player's traffic")
    }
}

fn write(recorder: &mut Recorder, record: Record) -> std::io::Result<()> {
    let Record { transport, source, destination, .. } = record;
    let time = record.time - Instant::ZERO;
    match record.kind {
        RecordKind::Opened => recorder.opened(time, source, destination),
        RecordKind::Data(bytes) => recorder.data(time, transport, source, destination, &bytes),
        RecordKind::Closed => recorder.closed(time, source, destination),
        _ => Ok(()),
    }
}
