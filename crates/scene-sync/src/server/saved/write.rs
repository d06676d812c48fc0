use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use sha2::{Digest, Sha256};

use super::{AS_DECLARED, MAGIC, OWNER, SERVER, VERSION};
use crate::schema::{KindDef, shape_bits};
use crate::server::Server;
use crate::server::entity::Entity;
use crate::server::seats::SeatId;
use crate::wire::put_varint;
use crate::{Authority, EntityId};

impl Server {
    /// The scene and its clients, for [`restore`](Self::restore). It changes nothing, so it can also
    /// be a checkpoint of a running game.
    ///
    /// It holds every entity with its values, owner, parent, priority and authorities, who may see
    /// what, and each client's focus, priorities and right to resume. It leaves out events that have not been polled. Keep
    /// it private: it has what the game hides from its players.
    pub fn save(&self) -> Vec<u8> {
        let mut body = Body::default();
        body.number(self.entity_numbers.last());
        body.number(self.seats.numbers.last());
        body.number(self.requests.last);
        body.number(self.tickets.count);

        let kinds: BTreeMap<_, _> =
            self.entities.values().map(|entity| (entity.kind.number, &*entity.kind)).collect();
        body.list(kinds.iter(), |body, (&number, kind)| body.kind(number, kind));
        body.list(self.seats.all(), |body, seat| self.save_client(body, seat));

        let roots = self.entities.iter().filter(|(_, entity)| entity.parent.is_none());
        let parents_first: Vec<_> =
            roots.flat_map(|(&root, _)| self.family(root, |_| true).into_iter().rev()).collect();
        body.list(parents_first.into_iter(), |body, id| self.save_entity(body, id));

        let len = (body.0.len() as u64).to_le_bytes();
        let mut saved = [MAGIC, &VERSION.to_le_bytes()[..], &len, &body.0].concat();
        saved.extend(Sha256::digest(&saved));
        saved
    }

    fn save_client(&self, body: &mut Body, seat: SeatId) {
        let whole_grace = self.config.resume.as_ref().map(|resume| resume.grace);
        let grace = self.suspensions.get(seat).map(|it| it.until - self.now).or(whole_grace);
        body.number(self.seats[seat].client.number());
        body.number(grace.unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX));
        let hashes: Vec<_> = self.tickets.of(seat).collect();
        body.list(hashes.iter(), |body, hash| body.0.extend(hash));

        body.list(self.seats[seat].sight.focus.iter(), |body, focus| {
            body.number(focus.entity.map_or(0, EntityId::number));
            body.list(focus.center.iter(), |body, center| body.floats(center));
            body.floats(&[focus.radius, focus.margin]);
        });
        let priorities = self.seats[seat].feed.deferred.priorities.iter();
        let priorities: Vec<_> = priorities.filter(|it| self.entities.contains_key(it.0)).collect();
        body.list(priorities.into_iter(), |body, (entity, &priority)| {
            body.number(entity.number());
            body.number(priority);
        });
    }

    fn save_entity(&self, body: &mut Body, id: EntityId) {
        let entity @ Entity { kind, exceptions, .. } = &self.entities[&id];
        body.number(id.number());
        body.number(kind.number);
        body.number(entity.owner.number());
        body.number(entity.parent.map_or(0, EntityId::number));
        body.number(entity.priority);
        body.number(entity.is_public);
        body.list(exceptions.iter(), |body, (&seat, &is_visible)| {
            body.number(self.seats[seat].client.number());
            body.number(is_visible);
        });
        for (property, cell) in kind.properties().zip(&entity.cells) {
            body.number(match cell.authority {
                authority if authority == property.authority => AS_DECLARED,
                Authority::Server => SERVER,
                Authority::Owner => OWNER,
            });
            body.bytes(&cell.value);
        }
    }
}

#[derive(Default)]
struct Body(Vec<u8>);

impl Body {
    fn number(&mut self, number: impl Into<u64>) {
        put_varint(&mut self.0, number);
    }

    fn floats(&mut self, floats: &[f32]) {
        self.0.extend(floats.iter().flat_map(|float| float.to_le_bytes()));
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.number(bytes.as_ref().len() as u64);
        self.0.extend(bytes.as_ref());
    }

    fn list<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.number(items.len() as u64);
        items.for_each(|item| write(self, item));
    }

    fn kind(&mut self, number: u32, kind: &KindDef) {
        self.number(number);
        self.bytes(kind.name());
        self.list(kind.properties(), |body, property| {
            body.bytes(property.name());
            body.bytes(shape_bits(property.shape()));
        });
    }
}
