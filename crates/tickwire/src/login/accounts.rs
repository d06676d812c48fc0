//! The accounts file: SQLite, with argon2 password hashes.
//!
//! One connection is shared behind a lock, and hashes are worked out with that lock released, so a
//! slow hash holds up no other query. The file's header has our application id and the count of
//! migrations that it has had. Opening brings an older file up to date, and refuses a newer one or
//! another program's. Commits are fully synced, so that what was confirmed outlasts a power cut.

use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior};

use super::passwords::{self, hash};
use crate::output;

pub(crate) const MAX_PASSWORD_LEN: usize = 1024;

/// How long another program may keep the file locked before a read or a write fails.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// "tkwr". It tells our file from another program's.
const APPLICATION_ID: u32 = 0x746b_7772;
/// Entry `n` takes a file from format version `n` to `n + 1`. Never change one: add another.
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    password_hash TEXT NOT NULL
) STRICT",
    "CREATE TABLE characters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account_id INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name TEXT NOT NULL,
    health INTEGER NOT NULL,
    experience INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX characters_by_account ON characters (account_id, health)",
];

/// Checked when a name is unknown, so that the time taken does not tell which names exist.
static DECOY_HASH: LazyLock<String> = LazyLock::new(|| hash("decoy").unwrap_or_default());

/// Its methods block on the disk, and take some 20 ms and 19 MiB for a hash.
pub(crate) struct Accounts(Mutex<Connection>);

#[derive(Debug, PartialEq)]
pub(crate) struct Account {
    pub(crate) id: u64,
    pub(crate) name: String,
}

impl Accounts {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        ensure!(
            path.exists(),
            "{shown} does not exist; make it with `tickwire account add NAME --accounts {shown}`"
        );
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE;
            Self::new(Connection::open_with_flags(std::path::absolute(path)?, flags)?)
        };
        open().with_context(|| format!("cannot use {shown} for accounts"))
    }

    pub(crate) fn open_or_create(path: &Path) -> Result<Self> {
        output::private()
            .create(true)
            .open(path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Self::open(path)
    }

    pub(crate) fn in_memory() -> Result<Self> {
        Self::new(Connection::open_in_memory()?)
    }

    pub(crate) fn has(&self, name: &str) -> Result<bool> {
        Ok(self.connection().prepare("SELECT 1 FROM accounts WHERE name = ?")?.exists([name])?)
    }

    /// Gives the new account's id, unless the name is taken.
    pub(crate) fn add(&self, name: &str, password: &str) -> Result<Option<u64>> {
        let sql = "INSERT INTO accounts (name, password_hash) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id";
        let hash = hash(password)?;
        let mut connection = self.connection();
        let transaction = connection.transaction()?;
        let id = transaction.query_one(sql, (name, hash), |row| row.get(0)).optional()?;
        // Even a refused insert moves the counter of ids, so it is rolled back.
        let Some(id) = id else { return Ok(None) };
        transaction.commit()?;
        Ok(Some(i64::cast_unsigned(id)))
    }

    /// The account, if the name and the password are right.
    pub(crate) fn check(&self, name: &str, password: &str) -> Result<Option<Account>> {
        let sql = "SELECT id, name, password_hash FROM accounts WHERE name = ?";
        let found: Option<(i64, String, String)> =
            self.connection().query_one(sql, [name], |row| row.try_into()).optional()?;
        let stored = found.as_ref().map_or(&*DECOY_HASH, |row| &row.2);
        let is_right =
            passwords::matches(password, stored).context("a stored password hash is damaged")?;
        Ok(found.filter(|_| is_right).map(|(id, name, _)| Account { id: id.cast_unsigned(), name }))
    }

    /// Puts the file in SQLite's write-ahead mode, in which no reader, such as a backup, holds up a
    /// write. The file stays so, and from then on even reading it takes a folder that can be written.
    /// The change itself fails at once if the file is being read.
    pub(crate) fn write_past_readers(&self) -> Result<()> {
        let connection = self.connection();
        connection.busy_timeout(Duration::ZERO)?;
        let changed = connection.pragma_update(None, "journal_mode", "WAL");
        connection.busy_timeout(LOCK_TIMEOUT)?;
        Ok(changed?)
    }

    pub(super) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn new(mut connection: Connection) -> Result<Self> {
        // The default does not sync the journal's removal, so a power cut could undo a commit.
        connection.pragma_update(None, "synchronous", "EXTRA")?;
        // On macOS a plain sync stops at the drive's cache.
        connection.pragma_update(None, "fullfsync", true)?;
        // In write-ahead mode each commit goes on into the file itself, so that a copy of it is current.
        connection.pragma_update(None, "wal_autocheckpoint", 1)?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        migrate(&mut connection)?;
        Ok(Self(Mutex::new(connection)))
    }
}

/// Brings an empty or older file up to date in one transaction, and refuses any other.
fn migrate(connection: &mut Connection) -> Result<()> {
    if format_version(connection)? == MIGRATIONS.len() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Asked again under the lock, since another process may have got here first.
    for step in &MIGRATIONS[format_version(&transaction)?..] {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

fn format_version(connection: &Connection) -> Result<usize> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    let (application, version, tables): (i64, i64, i64) =
        connection.query_one(sql, [], |row| row.try_into())?;
    let newest = MIGRATIONS.len();
    match usize::try_from(version) {
        Ok(0) if (application, tables) == (0, 0) => Ok(0),
        _ if application != i64::from(APPLICATION_ID) => bail!("it is another program's database"),
        Ok(version) if version <= newest => Ok(version),
        _ => bail!(
            "it has format version {version}, and this tickwire reads up to {newest}; upgrade tickwire"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_synced_all_the_way_to_the_disk_in_either_mode() {
        let folder = tempfile::tempdir().unwrap();
        let accounts = Accounts::open_or_create(&folder.path().join("a.db")).unwrap();
        let settings = || {
            ["synchronous", "fullfsync"].map(|name| -> u8 {
                accounts.connection().pragma_query_value(None, name, |row| row.get(0)).unwrap()
            })
        };
        assert_eq!(settings(), [3, 1]);
        accounts.write_past_readers().unwrap();
        assert_eq!(settings(), [3, 1]);
    }
}
