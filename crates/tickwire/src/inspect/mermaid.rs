//! `--mermaid`: a sequence diagram that stays short however long the capture is.
//!
//! Folding only neighbours is not enough, since a game interleaves a few types of update without
//! end. So whenever the diagram grows too long, the type with the most arrows becomes *routine*.
//! Between two other messages, a client's routine messages share one arrow in each direction. What
//! is rare, such as a login, a boss or an error, keeps an arrow of its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::net::SocketAddr;

use anyhow::Result;

use super::lines::details;
use super::view::{Content, Entry, View};
use crate::capture::{Side, Time};
use crate::escape;
use crate::output::Output;

/// Further clients, or servers, share one more lifeline.
const MAX_LIFELINES: [usize; 2] = [6, 2];
/// About two screens, and a little more for each client. That is at most 113 arrows of 430 bytes,
/// under the 50,000 characters that Mermaid renders by default.
const BASE_ARROWS: usize = 50;
const ARROWS_PER_CLIENT: usize = 9;
const MAX_KINDS_LISTED: usize = 7;
const MAX_KIND_BYTES: usize = 28;
const MAX_DETAIL_BYTES: usize = 64;
/// Types beyond this count as one.
const MAX_KINDS: usize = 512;

pub(super) struct Diagram<'a> {
    out: &'a Output,
    show_secrets: bool,
    /// The clients and the servers, in order of appearance. `None` is a raw stream's.
    lifelines: [Vec<Option<SocketAddr>>; 2],
    has_others: [bool; 2],
    kinds: BTreeSet<String>,
    routine: BTreeSet<String>,
    arrows: Vec<Arrow>,
}

struct Arrow {
    /// The lifelines of the client and the server.
    pair: [usize; 2],
    from: Side,
    times: Option<(Time, Time)>,
    counts: BTreeMap<String, u64>,
    /// Of its first message.
    details: String,
    is_routine: bool,
}

impl View for Diagram<'_> {
    fn show(&mut self, entry: &Entry<'_>) -> Result<()> {
        let is_message = matches!(entry.content, Content::Message(_));
        let is_extra =
            is_message && self.kinds.len() >= MAX_KINDS && !self.kinds.contains(entry.kind());
        let kind = if is_extra { "other" } else { entry.kind() };
        self.kinds.insert(kind.into());
        let is_routine = self.routine.contains(kind);
        // Twice the room overflows the label, which then ends in a `…`.
        let details = || details(entry, self.show_secrets, 2 * MAX_DETAIL_BYTES).0;
        let details = if is_routine { String::new() } else { details() };
        let arrow = Arrow {
            pair: Side::BOTH.map(|side| self.lifeline(side, entry.address(side))),
            from: entry.from,
            times: entry.time.map(|time| (time, time)),
            counts: BTreeMap::from([(kind.into(), 1)]),
            details: escape::mermaid(&details, MAX_DETAIL_BYTES),
            is_routine,
        };
        self.push(arrow);
        // Waiting for many arrows gives a fair view of what is frequent.
        if self.arrows.len() > 20 * self.budget() {
            self.fold_to(10 * self.budget());
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.fold_to(self.budget());
        writeln!(self.out, "sequenceDiagram")?;
        // Servers go on the left, where the labels start.
        for (side, role) in [(Side::Server, "server"), (Side::Client, "client")] {
            let addresses = &self.lifelines[side as usize];
            for (index, address) in addresses.iter().enumerate() {
                let address = address.map_or(String::new(), |address| format!(" {address}"));
                writeln!(self.out, "    participant {} as {role}{address}", name(side, index))?;
            }
            if self.has_others[side as usize] {
                writeln!(
                    self.out,
                    "    participant {} as other {role}s",
                    name(side, addresses.len())
                )?;
            }
        }
        for arrow in &self.arrows {
            let [from, to] =
                [arrow.from, arrow.from.other()].map(|side| name(side, arrow.pair[side as usize]));
            let line = if arrow.is_routine { "-->>" } else { "->>" };
            writeln!(self.out, "    {from}{line}{to}: {}", arrow.label())?;
        }
        Ok(())
    }
}

impl<'a> Diagram<'a> {
    pub(super) fn new(out: &'a Output, show_secrets: bool) -> Self {
        let (lifelines, has_others, kinds, routine, arrows) = Default::default();
        Self { out, show_secrets, lifelines, has_others, kinds, routine, arrows }
    }

    fn lifeline(&mut self, side: Side, address: Option<SocketAddr>) -> usize {
        let known = &mut self.lifelines[side as usize];
        known.iter().position(|&it| it == address).unwrap_or_else(|| {
            let index = known.len();
            if index < MAX_LIFELINES[side as usize] {
                known.push(address);
            } else {
                self.has_others[side as usize] = true;
            }
            index
        })
    }

    fn budget(&self) -> usize {
        let clients = Side::Client as usize;
        BASE_ARROWS
            + ARROWS_PER_CLIENT
                * (self.lifelines[clients].len() + usize::from(self.has_others[clients]))
    }

    fn push(&mut self, arrow: Arrow) {
        let mut earlier = self.arrows.iter_mut().rev().filter(|other| other.pair == arrow.pair);
        let same = if arrow.is_routine {
            earlier.take_while(|other| other.is_routine).find(|other| other.from == arrow.from)
        } else {
            (earlier.next()).filter(|last| {
                last.from == arrow.from && last.counts.keys().eq(arrow.counts.keys())
            })
        };
        let Some(same) = same else { return self.arrows.push(arrow) };
        same.times = same.times.zip(arrow.times).map(|((first, _), (_, last))| (first, last));
        for (kind, count) in arrow.counts {
            *same.counts.entry(kind).or_default() += count;
        }
    }

    fn fold_to(&mut self, limit: usize) {
        while self.arrows.len() > limit {
            let mut arrows_by_kind = BTreeMap::<&String, usize>::new();
            for kind in
                self.arrows.iter().filter(|it| !it.is_routine).flat_map(|it| it.counts.keys())
            {
                *arrows_by_kind.entry(kind).or_default() += 1;
            }
            let Some((kind, _)) = arrows_by_kind.into_iter().max_by_key(|&(_, arrows)| arrows)
            else {
                return;
            };
            let kind = kind.clone();
            for mut arrow in std::mem::take(&mut self.arrows) {
                arrow.is_routine |= arrow.counts.contains_key(&kind);
                self.push(arrow);
            }
            self.routine.insert(kind);
        }
    }
}

impl Arrow {
    fn label(&self) -> String {
        let mut label =
            match self.times.map(|(a, b)| [a, b].map(|time| format!("{:.3}", time.seconds()))) {
                Some([first, last]) if first == last => format!("[{first} s] "),
                Some([first, last]) => format!("[{first} to {last} s] "),
                None => String::new(),
            };
        let mut counts: Vec<_> = self.counts.iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let (listed, rest) = counts.split_at(counts.len().min(MAX_KINDS_LISTED));
        for (index, &(kind, &count)) in listed.iter().enumerate() {
            label += ["", ",<br/>", ", "][if index == 0 { 0 } else { 2 - index % 2 }];
            label += &escape::mermaid(kind, MAX_KIND_BYTES);
            if count > 1 {
                label += &format!(" ×{count}");
            }
        }
        match (listed, rest.iter().map(|&(_, count)| count).sum::<u64>()) {
            ([(_, 1)], _) if !self.details.is_empty() => label + "<br/>" + &self.details,
            ([_], _) if !self.details.is_empty() && !self.is_routine => {
                label + "<br/>first " + &self.details
            }
            (_, 0) => label,
            (_, others) => format!("{label},<br/>others ×{others}"),
        }
    }
}

fn name(side: Side, index: usize) -> String {
    format!("{}{}", if side == Side::Client { "C" } else { "S" }, index + 1)
}
