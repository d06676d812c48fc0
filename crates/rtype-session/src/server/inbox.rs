//! Tells a client's new messages from repeats, across a restart of the client.

use tickwire_core::Seq;

use crate::seen::Seen;
use crate::wire::UNNUMBERED;

/// A DISCONNECT this little before the LOGIN is a late copy from the client's previous session.
const MAX_GOODBYE_LAG: i32 = 16;

#[derive(Clone, Debug)]
pub(super) struct Inbox {
    seen: Seen,
    last_login: Seq,
    last_input: Seq,
    /// A LOGIN took the count back: it is a late copy, or the client has restarted.
    rewound: bool,
}

impl Inbox {
    pub(super) fn new(login_seq: u32) -> Self {
        let seq = Seq(login_seq);
        Self { seen: Seen::default(), last_login: seq, last_input: seq, rewound: false }
    }

    pub(super) fn note_login(&mut self, seq: u32) {
        self.last_login = Seq(seq);
        self.rewound |= self.last_input.is_after(Seq(seq));
    }

    pub(super) fn is_new_input(&mut self, seq: u32) -> bool {
        // A restarted client counts on from its LOGIN; a running one repeats its latest numbers.
        let past_login = Seq(seq).since(self.last_login);
        if self.rewound && (1..=self.last_input.since(Seq(seq))).contains(&past_login) {
            self.rewound = false;
            self.seen.clear();
        }
        let is_new = self.seen.insert(seq);
        if is_new {
            self.last_input = Seq(seq);
        }
        is_new
    }

    pub(super) fn is_stale_goodbye(&self, seq: u32) -> bool {
        seq != UNNUMBERED && (1..=MAX_GOODBYE_LAG).contains(&self.last_login.since(Seq(seq)))
    }
}
