//! The entities in view, as a table that is drawn over itself.

use std::io;

use console::{Term, truncate_str};
use scene_sync::{Client, ClientId, Snapshot};

use super::events;
use crate::escape;

/// The title, a blank line and the heading, and a last line that keeps the terminal from scrolling.
const OTHER_LINES: usize = 4;
const MAX_KIND_WIDTH: usize = 24;

pub(super) struct Screen {
    terminal: Term,
    has_drawn: bool,
}

impl Screen {
    pub(super) fn new() -> Self {
        Self { terminal: Term::buffered_stdout(), has_drawn: false }
    }

    pub(super) fn draw(&mut self, address: &str, client: &Client) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_drawn, true) {
            self.terminal.clear_screen()?;
        }
        let (height, width) = self.terminal.size();
        self.terminal.move_cursor_to(0, 0)?;
        self.terminal.clear_to_end_of_screen()?;
        for line in table(address, client, usize::from(height).saturating_sub(OTHER_LINES)) {
            self.terminal.write_line(&truncate_str(&escape::terminal(&line), width.into(), "…"))?;
        }
        self.terminal.flush()
    }
}

fn table(address: &str, client: &Client, max_rows: usize) -> Vec<String> {
    let names = client.schema().kinds().map(|kind| kind.name().chars().count());
    let width = names.max().unwrap_or(0).clamp("kind".len(), MAX_KIND_WIDTH);
    let columns = |entity: &str, kind: &str, owner: &str, parent: &str, values: &str| {
        format!("{entity:>7}  {kind:width$}  {owner:>6}  {parent:>7}  {values}")
    };
    let row = |snapshot: Snapshot| {
        let owner = match snapshot.owner() {
            ClientId::SERVER => "server".into(),
            owner if Some(owner) == client.id() => "you".into(),
            owner => owner.number().to_string(),
        };
        let entity = snapshot.entity().number().to_string();
        let parent = snapshot.parent().map_or("-".into(), |parent| parent.number().to_string());
        let values = events::values(&snapshot).text(false).to_string();
        columns(&entity, snapshot.kind().name(), &owner, &parent, &values)
    };

    let count = client.snapshots().count();
    let cut = if count > max_rows { format!(", of which {max_rows} fit") } else { String::new() };
    let title = format!("{address}: {count} in view{cut}. Ctrl-C leaves.");
    let heading = columns("entity", "kind", "owner", "parent", "values");
    let rows = client.snapshots().take(max_rows).map(row);
    [title, String::new(), heading].into_iter().chain(rows).collect()
}
