//! The machine around a game that follows one session and steps at a fixed rate.

use tickwire_core::Input;

/// Beyond this, events wait in the session, which has its own limit.
pub(crate) const MAX_QUEUED_EVENTS: usize = 1024;

pub(crate) trait Ticked {
    type SessionEvent;

    /// Sees each input before the session does.
    fn observe(&mut self, _: &Input<'_>) {}

    fn on_session_event(&mut self, event: Self::SessionEvent);

    fn is_ticking(&self) -> bool;

    fn tick(&mut self);
}

/// Makes a `Machine` of a [`Ticked`] struct with the fields `session`, `ticker`, `now` and `events`.
macro_rules! impl_machine {
    ($game:ty, $event:ty) => {
        const _: () = {
            use bytes::BytesMut;
            use tickwire_core::{Input, Instant, Machine, Transmit, Transport};
            use $crate::ticked::{MAX_QUEUED_EVENTS, Ticked};

            fn follow_session(game: &mut $game) {
                while game.events.len() < MAX_QUEUED_EVENTS
                    && let Some(event) = game.session.poll_event()
                {
                    game.on_session_event(event);
                }
            }

            impl Machine for $game {
                type Event = $event;

                fn transport(&self) -> Transport {
                    self.session.transport()
                }

                fn handle(&mut self, now: Instant, input: Input<'_>) {
                    self.now = self.now.max(now);
                    let is_timeout = input == Input::Timeout;
                    self.observe(&input);
                    self.session.handle(self.now, input);
                    follow_session(self);
                    if is_timeout && self.is_ticking() && self.ticker.fire(self.now) {
                        self.tick();
                        follow_session(self);
                    }
                }

                fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
                    // So that the game has had its say on whatever is about to be passed on.
                    follow_session(self);
                    self.session.poll_transmit(now, buf)
                }

                fn poll_event(&mut self) -> Option<$event> {
                    follow_session(self);
                    self.events.pop_front()
                }

                fn poll_timeout(&self) -> Option<Instant> {
                    Instant::earliest([
                        (!self.events.is_empty()).then_some(self.now),
                        self.is_ticking().then_some(self.ticker.deadline()),
                        self.session.poll_timeout(),
                    ])
                }
            }
        };
    };
}
pub(crate) use impl_machine;
