//! Tells the user what a capture holds that was not read, and how to read it.
//!
//! While the capture is read, this keeps clues from what is passed over: a known protocol's
//! greeting, the start of a QUIC handshake, or a recorded connection that nothing identifies. If
//! some traffic was read, the clues that matter become warnings at the end. If none was, one error
//! lists the busiest ports and gives the likeliest cure, such as the flags to add.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::selection::{Service, Services};
use crate::capture::{Ends, Obstacle, Report, Transport};
use crate::output::Output;
use crate::protocol::Protocol;

pub(super) const RAISE_SNAP: &str = "capture with a larger snap length (tcpdump -s 0)";
const RECORD_QUIC: &str = "QUIC is encrypted, so record the game with `tickwire serve --record`";
/// How many ports, or other things of one kind, a message lists.
const MAX_LISTED: usize = 5;

#[derive(Default)]
pub(super) struct Unread {
    /// Servers that a client has greeted, in order of appearance.
    servers: Vec<(Protocol, u16)>,
    /// The ports to which a QUIC handshake went.
    quic_ports: BTreeSet<u16>,
    has_warned_of_quic: bool,
    /// The first of a recording's connections that nothing identifies.
    unidentified: Option<Ends>,
}

impl Unread {
    /// Notes bytes that were passed over, and the protocol whose greeting they are.
    pub(super) fn note(&mut self, ends: Ends, payload: &[u8], greeted: Option<Protocol>) {
        let port = ends.server.port();
        if let Some(protocol) = greeted
            && self.servers.len() < MAX_LISTED
            && !self.servers.contains(&(protocol, port))
        {
            self.servers.push((protocol, port));
        }
        // A server's answer looks the same, but comes from a port that is known by then.
        if opens_quic(ends, payload) && !self.quic_ports.contains(&ends.client.port()) {
            self.quic_ports.insert(port);
        }
    }

    /// Notes that a connection which was passed over is part of a recording.
    pub(super) fn note_recorded(&mut self, ends: Ends) {
        self.unidentified.get_or_insert(ends);
    }

    /// Warns if a connection that is about to be read starts as QUIC does.
    pub(super) fn check_opening(&mut self, ends: Ends, first: &[u8], out: &Output) {
        if opens_quic(ends, first) && !self.has_warned_of_quic {
            self.has_warned_of_quic = true;
            let port = ends.server.port();
            out.remark(format_args!(
                "warning: UDP port {port} carries QUIC, not rtype. {RECORD_QUIC}"
            ));
        }
    }

    /// Warns of all that may have hidden a game's traffic. It is an error if none was found.
    pub(super) fn explain(
        &self,
        report: &Report,
        services: &Services,
        has_traffic: bool,
        out: &Output,
    ) -> Result<()> {
        let warn = |text: &str| out.remark(format_args!("warning: {text}"));
        if let Some(offset) = report.cut_at {
            warn(&format!("the capture is cut short: the record at offset {offset} is truncated"));
        }
        if let count @ 1.. = report.unfinished_datagrams {
            warn(&format!("packets passed over for lack of an IP fragment: {count}"));
        }
        let hidden: Vec<_> =
            report.passed_over.iter().filter_map(|(&why, &count)| hidden(why, count)).collect();
        if !has_traffic {
            if report.packets == 0 {
                bail!("the capture holds no packets");
            }
            let wanted =
                services.iter().map(|(port, Service { protocol, .. })| server(*protocol, port));
            let wanted = wanted.collect::<Vec<_>>().join(" or ");
            bail!("no traffic for {wanted}. {}", self.causes(report, services, hidden).join(". "));
        }
        hidden.iter().for_each(|text| warn(text));
        if services.are_named() {
            return Ok(());
        }
        for &(protocol, port) in &self.servers {
            let server = server(protocol, port);
            warn(&format!(
                "{server} was passed over; read it with --protocol {protocol} --port {port}"
            ));
        }
        if let Some(Ends { transport, client, server }) = self.unidentified {
            warn(&format!(
                "{transport} between {client} and {server} was passed over, since the file has \
                 neither its recording's comment nor its first message; give --protocol and --port"
            ));
        }
        Ok(())
    }

    /// Why nothing was found, in sentences.
    fn causes(&self, report: &Report, services: &Services, hidden: Vec<String>) -> Vec<String> {
        let busiest = report.ports.busiest();
        if busiest.is_empty() && hidden.is_empty() {
            let kinds = report
                .passed_over
                .iter()
                .map(|(why, &count)| format!("{why} ({})", packets(count)));
            return vec![format!("It has no TCP or UDP, only {}", list(kinds))];
        }
        let mut causes = hidden;
        let Some(&(transport, port, _)) = busiest.first() else { return causes };
        let ports = busiest
            .iter()
            .map(|(transport, port, count)| format!("{transport} {port} ({})", packets(*count)));
        causes.push(format!("Its busiest ports are {}", list(ports)));
        let wants_quic = services.iter().all(|(_, it)| Protocol::ON_QUIC.contains(&it.protocol));
        if let Some(&(protocol, port)) = self.servers.first() {
            let found = list(self.servers.iter().map(|&(protocol, port)| server(protocol, port)));
            causes.push(format!("It has {found}: try --protocol {protocol} --port {port}"));
        } else if transport == Transport::Udp && (wants_quic || self.quic_ports.contains(&port)) {
            causes.push(format!("Arena, Ronin and scene run on QUIC. {RECORD_QUIC}"));
        } else {
            causes.push(format!("Name the server's, as in --port {port}"));
        }
        causes
    }
}

/// What to say of packets that were passed over, if a game's traffic may be among them.
fn hidden(why: Obstacle, count: u64) -> Option<String> {
    let advice = match why {
        Obstacle::LinkType(_) => String::new(),
        Obstacle::SnapLength => format!("; {RAISE_SNAP}"),
        Obstacle::Wrapping(_) => "; capture on the interface inside the tunnel".into(),
        _ => return None,
    };
    Some(format!("{} passed over: {why}{advice}", packets(count)))
}

/// Whether this is QUIC version 1's first packet, which is padded to 1,200 bytes.
fn opens_quic(ends: Ends, payload: &[u8]) -> bool {
    ends.transport == Transport::Udp
        && payload.len() >= 1_200
        && matches!(payload, [0x80..=0x8f | 0xc0..=0xcf, 0, 0, 0, 1, ..])
}

fn server(protocol: Protocol, port: u16) -> String {
    format!("{protocol} on {} port {port}", protocol.transport())
}

fn packets(count: u64) -> String {
    format!("{count} packet{}", if count == 1 { "" } else { "s" })
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.take(MAX_LISTED).collect::<Vec<_>>().join(", ")
}
