//! How the players are spread over a server's rooms.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use tickwire_tokens::{Issuer, Pass};

use super::crowd::Member;
use crate::exit::Usage;
use crate::protocol::Protocol;
use crate::rooms::{self, MAX_ROOMS, SEPARATOR};

/// A token is made just before its player dials.
const TOKEN_LIFE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "arena, scene")]
pub(super) struct Args {
    /// Spread the players evenly over the rooms 1 to N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_ROOMS))]
    rooms: Option<u32>,
    /// Give each player a join token, signed with TICKWIRE_JWT_SECRET
    #[arg(long)]
    pub(super) join_tokens: bool,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        rooms::check(protocol, self.rooms.is_some(), self.join_tokens)
    }

    /// Gives what a player with some name says in its first message.
    pub(super) fn credentials(&self) -> Result<impl Fn(Member, String) -> String> {
        let issuer = self.join_tokens.then(|| rooms::with_secret(Issuer::new)).transpose()?;
        Ok(move |member: Member, name: String| {
            let room = self.rooms.map(|rooms| (member.index % rooms as usize + 1).to_string());
            match (&issuer, room) {
                (Some(issuer), room) => {
                    let mut pass = Pass::new(name);
                    pass.room = room;
                    issuer.issue(&pass, SystemTime::now() + TOKEN_LIFE)
                }
                (None, Some(room)) => format!("{name}{SEPARATOR}{room}"),
                (None, None) => name,
            }
        })
    }
}
