//! Checkout, write-through and write-back.

use ronin_session::*;

use crate::support::*;

const GUEST: PlayerId = PlayerId(2);

fn report(lobby: &mut Lobby, id: u64, health: u32) {
    lobby.act(0, |it| it.report(&character(id, health))).unwrap();
    lobby.rest();
}

#[test]
fn a_death_is_confirmed_only_once_it_is_stored() {
    let mut lobby = Lobby::in_battle();
    report(&mut lobby, 20, 0);
    assert!(matches!(lobby.last_event(0), ClientEvent::BattleBegan(_)));
    assert_eq!(lobby.answer(Answer::Written), Query::Write(GUEST, vec![character(20, 0)]));
    assert_eq!(lobby.last_event(0), ClientEvent::StatusStored(CharacterId(20)));
    assert_eq!(lobby.last_event(1), ClientEvent::Character(character(20, 0)));
    report(&mut lobby, 20, 100);
    assert_eq!(
        lobby.last_event(0),
        ClientEvent::StatusRefused(CharacterId(20), Reason::CharacterDead)
    );
}

#[test]
fn a_refused_write_is_told_and_nothing_is_confirmed() {
    let mut lobby = Lobby::in_battle();
    report(&mut lobby, 20, 0);
    lobby.answer(Answer::Refused(Reason::StoreFailed));
    assert_eq!(
        lobby.last_event(0),
        ClientEvent::StatusRefused(CharacterId(20), Reason::StoreFailed)
    );
    assert_eq!(lobby.server.characters(GUEST)[0], character(20, 100));
    assert!(matches!(lobby.last_event(1), ClientEvent::BattleBegan(_)));
    assert!(matches!(lobby.events[..], [ServerEvent::BattleBegan { .. }]));
}

#[test]
fn the_rest_is_written_back_at_logout_after_any_death() {
    let mut lobby = Lobby::in_battle();
    report(&mut lobby, 21, 40);
    assert_eq!(
        (lobby.last_event(0), lobby.asked.len()),
        (ClientEvent::StatusNoted(CharacterId(21)), 0)
    );
    report(&mut lobby, 20, 0);
    lobby.log_out(1);
    assert_eq!(lobby.asked.len(), 1);
    lobby.answer(Answer::Written);
    assert_eq!(lobby.last_event(0), ClientEvent::StatusStored(CharacterId(20)));
    assert_eq!(lobby.answer(Answer::Written), Query::Write(GUEST, vec![character(21, 40)]));
    assert_eq!((lobby.server.characters(GUEST), lobby.server.open_requests()), (&[][..], 0));
}

#[test]
fn a_login_during_the_write_back_gets_the_newer_copy_and_a_failed_write_is_tried_again() {
    let mut lobby = Lobby::in_battle();
    report(&mut lobby, 21, 40);
    lobby.log_out(1);
    let again = lobby.connect(2);
    lobby.asked.swap(0, 1);
    lobby.answer(Answer::Identified(GUEST));
    lobby.answer(Answer::Refused(Reason::StoreFailed));
    lobby.rest();
    assert_eq!(lobby.ends[again].client.characters()[1], character(21, 40));
    lobby.log_out(again);
    assert_eq!(lobby.answer(Answer::Written), Query::Write(GUEST, vec![character(21, 40)]));
}

#[test]
fn one_session_holds_a_player_at_every_stage_of_the_first() {
    for answers in 0..=2 {
        let mut lobby = Lobby::new(config());
        lobby.connect(1);
        (0..answers).for_each(|_| _ = lobby.answer(usual_answer(&lobby.asked[0].1)));
        lobby.connect(1);
        lobby.asked.rotate_left(usize::from(answers == 1));
        lobby.serve();
        assert_eq!(lobby.last_event(0), disconnected(Reason::LoggedInElsewhere));
        assert_eq!(lobby.ends[1].client.players().collect::<Vec<_>>(), [(PlayerId(1), "1")]);
    }
}

#[test]
fn a_connection_that_closes_while_an_answer_is_due_leaves_nothing_held() {
    for answers in 0..2 {
        let mut lobby = Lobby::new(config().max_clients(1));
        lobby.connect(1);
        (0..answers).for_each(|_| _ = lobby.answer(Answer::Identified(PlayerId(1))));
        lobby.log_out(0);
        lobby.serve();
        lobby.connect(2);
        lobby.serve();
        assert_eq!(lobby.server.players().collect::<Vec<_>>(), [(GUEST, "2")]);
    }
}

#[test]
fn a_status_counts_only_from_the_host_and_for_the_battles_characters() {
    let mut lobby = Lobby::in_battle();
    for (end, id, reason) in
        [(1, 10, Reason::NotHost), (2, 10, Reason::NotHost), (0, 30, Reason::NotInBattle)]
    {
        let status =
            schema::CharacterStatus { battle_id: 1, character_id: id, ..Default::default() };
        lobby.forge(end, Body::CharacterStatus(status));
        assert_eq!(lobby.last_event(end), ClientEvent::StatusRefused(CharacterId(id), reason));
    }
    lobby.forge(2, Body::EndBattle(schema::EndBattle { battle_id: 1, attempt: 1, reason: 62 }));
    assert_eq!((lobby.server.battle(GUEST), lobby.asked.len()), (Some(BattleId(1)), 0));
}

#[test]
fn a_character_whose_death_is_being_stored_joins_no_battle() {
    let mut lobby = Lobby::in_battle();
    report(&mut lobby, 20, 0);
    lobby.act(0, |it| it.end_battle(Reason::Finished)).unwrap();
    let id = lobby.invite(1, 2);
    lobby.act(2, |it| it.accept(id)).unwrap();
    lobby.rest();
    assert_eq!(lobby.ends[2].client.battle().unwrap().host_characters, [character(21, 100)]);
}

#[test]
fn a_wrong_answer_changes_nothing() {
    let mut lobby = Lobby::new(config());
    lobby.connect(1);
    let (now, request) = (lobby.now, lobby.asked[0].0);
    assert_eq!(lobby.server.answer(now, request, Answer::Written), Err(AnswerError::WrongKind));
    assert_eq!(
        lobby.server.answer(now, request, Answer::Identified(PlayerId(0))),
        Err(AnswerError::OutOfRange)
    );
    lobby.serve();
    assert_eq!(
        lobby.server.answer(now, request, Answer::Written),
        Err(AnswerError::UnknownRequest)
    );
    assert_eq!(lobby.ends[0].client.state(), ClientState::InLobby);
}
