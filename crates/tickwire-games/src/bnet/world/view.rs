use std::collections::VecDeque;

use bnet_proto::v2::{ChunkManifestSmsg, ChunkRef};

use crate::bnet::ground::{Ground, Square, VIEW_RADIUS};

const SIDE: i32 = 2 * VIEW_RADIUS + 1;

/// The chunks on offer to one player, and which of them it has been sent.
pub(super) struct View {
    centre: Square,
    /// A bit for each chunk on offer.
    held: u128,
    /// To be sent, each once.
    queue: VecDeque<Square>,
}

impl View {
    /// A view around `centre`, and its first manifest.
    pub(super) fn open(centre: Square, ground: &Ground) -> (Self, ChunkManifestSmsg) {
        let view = Self { centre, held: 0, queue: VecDeque::new() };
        let added = view.offers(ground, |_| true);
        (view, ChunkManifestSmsg { reset: true, added, removed: Vec::new() })
    }

    /// Moves the view, and gives the manifest that says so.
    pub(super) fn move_to(&mut self, centre: Square, ground: &Ground) -> ChunkManifestSmsg {
        let old = std::mem::replace(&mut self.centre, centre);
        let removed: Vec<_> = in_view(old).filter(|&square| !is_in_view(centre, square)).collect();
        removed.iter().for_each(|&square| self.held &= !bit(square));
        self.queue.retain(|&square| is_in_view(centre, square));
        ChunkManifestSmsg {
            reset: false,
            added: self.offers(ground, |square| !is_in_view(old, square)),
            removed: removed.into_iter().map(Square::pos).collect(),
        }
    }

    pub(super) fn offered(&self) -> impl Iterator<Item = Square> {
        in_view(self.centre)
    }

    pub(super) fn holds(&self, square: Square) -> bool {
        is_in_view(self.centre, square) && self.held & bit(square) != 0
    }

    /// Queues a chunk, if it is on offer.
    pub(super) fn request(&mut self, square: Square) {
        if is_in_view(self.centre, square) && !self.queue.contains(&square) {
            self.queue.push_back(square);
        }
    }

    /// Whether there is a chunk to send.
    pub(super) fn is_owed(&self) -> bool {
        !self.queue.is_empty() || !self.holds(self.centre)
    }

    /// The next chunk to send, which then counts as held. The one under the player goes unasked.
    pub(super) fn take_next(&mut self) -> Option<Square> {
        let square = if self.holds(self.centre) { self.queue.pop_front()? } else { self.centre };
        self.queue.retain(|&queued| queued != square);
        self.held |= bit(square);
        Some(square)
    }

    /// Nearest first, since a client asks in this order.
    fn offers(&self, ground: &Ground, is_new: impl Fn(Square) -> bool) -> Vec<ChunkRef> {
        let mut squares: Vec<_> = self.offered().filter(|&square| is_new(square)).collect();
        squares.sort_by_key(|square| square.distance(self.centre));
        let offer = |square: Square| ChunkRef {
            pos: Some(square.pos()),
            revision: ground.chunk(square).revision(),
        };
        squares.into_iter().map(offer).collect()
    }
}

fn in_view(Square(x, y): Square) -> impl Iterator<Item = Square> {
    let reach = || -VIEW_RADIUS..=VIEW_RADIUS;
    let all = reach().flat_map(move |dx| reach().map(move |dy| Square(x + dx, y + dy)));
    all.filter(|square| square.is_on_map())
}

fn is_in_view(centre: Square, square: Square) -> bool {
    square.is_on_map() && square.distance(centre) <= VIEW_RADIUS as u32
}

/// The view wraps around these bits, so a chunk keeps its bit while the view moves.
fn bit(Square(x, y): Square) -> u128 {
    1 << (x.rem_euclid(SIDE) * SIDE + y.rem_euclid(SIDE))
}
