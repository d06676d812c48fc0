//! Ronin's characters, in the accounts file.

use anyhow::{Result, ensure};
use ronin_session::{Answer, Character, CharacterId, PlayerId};
use rusqlite::{Connection, TransactionBehavior};
use tickwire_games::ronin::recruits;

use super::accounts::Accounts;

/// Work on one player's record.
pub(crate) enum Job {
    CheckOut(PlayerId),
    Write(PlayerId, Vec<Character>),
}

impl Accounts {
    /// Does the jobs in one transaction, so that they share a wait for the disk. A job that fails
    /// changes nothing and spares the others. If the whole fails, none was done.
    pub(crate) fn carry_out(&self, jobs: &[Job]) -> Result<Vec<Result<Answer>>> {
        let mut connection = self.connection();
        let mut transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut answers = Vec::new();
        for job in jobs {
            let savepoint = transaction.savepoint()?;
            let answer = match job {
                Job::CheckOut(player) => check_out(&savepoint, player.0.cast_signed()),
                Job::Write(player, changed) => write(&savepoint, player.0.cast_signed(), changed),
            };
            if answer.is_ok() {
                savepoint.commit()?;
            } else if savepoint.finish().is_err() {
                // A full disk, for one, takes the whole transaction with it.
                return answer.map(|_| Vec::new());
            }
            answers.push(answer);
        }
        transaction.commit()?;
        Ok(answers)
    }
}

/// The dead keep their rows and are left out, and recruits take their places.
fn check_out(file: &Connection, account: i64) -> Result<Answer> {
    let name =
        file.query_one("SELECT name FROM accounts WHERE id = ?", [account], |it| it.get(0))?;
    for (name, health) in recruits(&living(file, account)?) {
        let sql = "INSERT INTO characters (account_id, name, health) VALUES (?, ?, ?)";
        file.prepare_cached(sql)?.execute((account, name, health))?;
    }
    Ok(Answer::CheckedOut { name, characters: living(file, account)? })
}

fn living(file: &Connection, account: i64) -> Result<Vec<Character>> {
    let sql = "SELECT id, name, health, experience FROM characters
        WHERE account_id = ? AND health > 0 ORDER BY id";
    let mut statement = file.prepare_cached(sql)?;
    let rows = statement.query_map([account], |row| {
        let (id, name, health, experience): (i64, String, u32, u32) = row.try_into()?;
        let mut character = Character::new(CharacterId(id.cast_unsigned()), name, health);
        character.experience = experience;
        Ok(character)
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

fn write(file: &Connection, account: i64, changed: &[Character]) -> Result<Answer> {
    // The dead stay dead, even if a second server on this file has an older copy.
    let sql = "UPDATE characters SET health = iif(health = 0, 0, ?), experience = ?
        WHERE id = ? AND account_id = ?";
    for it in changed {
        let values = (it.health, it.experience, it.id.0.cast_signed(), account);
        ensure!(
            file.prepare_cached(sql)?.execute(values)? == 1,
            "character {} has no row",
            it.id.0
        );
    }
    Ok(Answer::Written)
}
