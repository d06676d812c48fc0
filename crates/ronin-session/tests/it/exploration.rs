//! Every interleaving of what three players and the clock can do, on the real machines.
//!
//! A client's state depends only on how far it has read, and reading on can only take an answer
//! away from it. So here a client reads as little as its next step needs, and the step reaches the
//! server at once: that yields every order in which the server could see requests, each made
//! from the stalest view that allows it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use prost::Message;
use ronin_session::*;
use stateright::{Checker, Model, Property};

use crate::support::{Body, Lobby, config, schema};

const PLAYERS: usize = 3;
const LIFETIME: Duration = Duration::from_secs(30);

struct ThreePlayers {
    depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Invite(usize, usize),
    Accept(usize, InvitationId),
    /// By the inviter, or as a decline by the invitee.
    Cancel(usize, InvitationId),
    LogOut(usize),
    Abandon(usize),
    /// The oldest invitation expires, or the guest's time to reach its host does.
    Expire,
}

#[derive(Clone, Debug)]
struct State {
    lobby: Lobby,
    steps: usize,
}

impl Model for ThreePlayers {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        let config = config().idle_timeout(Duration::MAX).reach_timeout(LIFETIME);
        let config = config.invitations(invitations::Config::default().lifetime(LIFETIME));
        vec![State { lobby: Lobby::with_players(config, PLAYERS as u64), steps: 0 }]
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        if state.steps == self.depth {
            return;
        }
        steps.extend(has_timers(&state.lobby).then_some(Step::Expire));
        for (me, end) in
            state.lobby.ends.iter().enumerate().filter(|(_, end)| end.client.id().is_some())
        {
            steps.extend(
                (0..PLAYERS).filter(|&other| other != me).map(|other| Step::Invite(me, other)),
            );
            steps.extend([Step::LogOut(me), Step::Abandon(me)]);
            let unread = end.unread.iter().flatten().filter_map(|bytes| {
                let Body::NotifyInvitation(it) = schema::Envelope::decode(&bytes[..]).ok()?.body?
                else {
                    return None;
                };
                Some((InvitationId(it.invitation_id), PlayerId(it.invitee_id)))
            });
            for (id, invitee) in
                end.client.invitations().map(|it| (it.id, it.invitee)).chain(unread)
            {
                steps.push(Step::Cancel(me, id));
                steps.extend((invitee == player(me)).then_some(Step::Accept(me, id)));
            }
        }
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let mut lobby = state.lobby.clone();
        // No two timers fall due together.
        lobby.now += Duration::from_millis(1);
        let mut when_possible = |me: usize, call: &dyn Fn(&mut Client) -> Result<(), SendError>| {
            while lobby.act(me, call).is_err() {
                lobby.read_one(me).then_some(())?;
            }
            Some(())
        };
        match step {
            Step::Invite(me, other) => when_possible(me, &|it| it.invite(player(other)))?,
            Step::Accept(me, id) => when_possible(me, &|it| it.accept(id))?,
            Step::Cancel(me, id) => {
                when_possible(me, &|it| it.cancel(id).or_else(|_| it.decline(id)))?
            }
            Step::Abandon(me) => when_possible(me, &|it| it.end_battle(Reason::Abandoned))?,
            Step::LogOut(me) => lobby.log_out(me),
            Step::Expire => lobby.wake(),
        }
        Some(State { lobby, steps: state.steps + 1 })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("nobody is in two battles", |_, state: &State| {
                has_no_double_booking(&state.lobby)
            }),
            Property::always("views agree at rest, and nobody is stuck", |_, state: &State| {
                let mut lobby = state.lobby.clone();
                views_agree(&mut lobby) && all_come_free(&mut lobby)
            }),
            Property::sometimes("two invitees accept at once", |_, state: &State| {
                let mut lobby = state.lobby.clone();
                let is_refusal = |it: &ClientEvent| matches!(it, ClientEvent::AnswerRefused(..));
                lobby.server.battle(player(1)).is_some() && {
                    lobby.rest();
                    lobby.ends[2].events.iter().any(is_refusal)
                }
            }),
        ]
    }
}

fn player(index: usize) -> PlayerId {
    PlayerId(index as u64 + 1)
}

fn has_timers(lobby: &Lobby) -> bool {
    let server = &lobby.server;
    server
        .players()
        .any(|(id, _)| server.battle(id).is_some() || server.invitations(id).next().is_some())
}

/// Any two pairs of three players overlap, so one battle must end before another begins.
fn has_no_double_booking(lobby: &Lobby) -> bool {
    let mut running = None;
    lobby.events.iter().all(|event| match *event {
        ServerEvent::BattleBegan { battle, .. } => {
            running.replace(battle).is_none_or(|it| it == battle)
        }
        ServerEvent::BattleEnded { battle, .. } => running.take() == Some(battle),
        _ => true,
    })
}

fn views_agree(lobby: &mut Lobby) -> bool {
    lobby.rest();
    let server = &lobby.server;
    lobby.ends.iter().enumerate().all(|(index, end)| {
        let (client, me) = (&end.client, player(index));
        if client.id().is_none() {
            let left = ClientEvent::Disconnected { reason: DisconnectReason::Local(Reason::Left) };
            return end.events.last() == Some(&left) && server.players().all(|(id, _)| id != me);
        }
        let mut open: Vec<_> =
            server.invitations(me).map(|it| (it.id, it.inviter, it.invitee)).collect();
        open.sort();
        let opponent_agrees = |ours: &Battle| {
            let theirs = lobby.ends[ours.opponent.0 as usize - 1].client.battle();
            theirs.is_some_and(|it| {
                (it.opponent, it.ticket) == (me, ours.ticket) && it.role != ours.role
            })
        };
        client.players().eq(server.players())
            && client
                .invitations()
                .map(|it| (it.id, it.inviter, it.invitee))
                .eq(open.iter().copied())
            && client.battle().map(|it| it.id) == server.battle(me)
            && client.battle().is_none_or(|it| open.is_empty() && opponent_agrees(it))
    })
}

/// With time alone everyone is free again, so that each can invite the next.
fn all_come_free(lobby: &mut Lobby) -> bool {
    for _ in 0..PLAYERS * PLAYERS {
        if has_timers(lobby) {
            lobby.wake();
        }
    }
    let online: Vec<_> = (0..PLAYERS).filter(|&it| lobby.ends[it].client.id().is_some()).collect();
    !has_timers(lobby)
        && online.windows(2).all(|pair| {
            lobby.act(pair[0], |it| it.invite(player(pair[1]))).is_ok()
                && matches!(lobby.last_event(pair[1]), ClientEvent::Invited(_))
        })
}

/// What each client has been told, and will be, decides all that can still happen.
impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.steps.hash(hasher);
        for end in &self.lobby.ends {
            (end.client.id(), &end.unread, end.events.len()).hash(hasher);
            end.client.players().for_each(|it| it.hash(hasher));
            end.client.invitations().for_each(|it| (it.id, it.inviter, it.invitee).hash(hasher));
            end.client.battle().map(|it| (it.id, it.attempt, it.role, it.opponent)).hash(hasher);
        }
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|state| {
            let mut hasher = DefaultHasher::new();
            state.hash(&mut hasher);
            hasher.finish()
        });
        ours == theirs
    }
}

fn explore(depth: usize) {
    let checker = ThreePlayers { depth }.checker().spawn_dfs().join();
    println!("depth {depth}: {} states", checker.unique_state_count());
    checker.assert_properties();
}

#[test]
fn three_players_to_depth_4() {
    explore(4);
}

#[test]
#[ignore = "takes minutes"]
fn three_players_to_depth_6() {
    explore(6);
}
