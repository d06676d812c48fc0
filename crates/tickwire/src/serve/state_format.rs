//! The bytes of a state file: each room's name and its saved scene.
//!
//! It is a stored format, which `docs/saved-scenes.md` describes. A change to it takes a new version,
//! and the old ones must still be read.

use bytes::{Buf, BufMut};
use sha2::{Digest, Sha256};

pub(super) const MAGIC: &[u8; 8] = b"TWROOMS\0";
const VERSION: u16 = 1;
const CHECKSUM_LEN: usize = 32;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Error {
    #[error("it is not a state file")]
    NotAStateFile,
    #[error("it is newer than this tickwire: its format is {0}, and only {VERSION} can be read")]
    Newer(u16),
    #[error("it is cut short")]
    CutShort,
    #[error("it is damaged")]
    Damaged,
}

pub(super) fn encode(rooms: &[(&str, &[u8])]) -> Vec<u8> {
    let mut body = Vec::new();
    for part in rooms.iter().flat_map(|(name, scene)| [name.as_bytes(), scene]) {
        body.put_u64_le(part.len() as u64);
        body.put_slice(part);
    }
    let len = (body.len() as u64).to_le_bytes();
    let mut file = [MAGIC, &VERSION.to_le_bytes()[..], &len, &body].concat();
    file.extend(Sha256::digest(&file));
    file
}

pub(super) fn decode(file: &[u8]) -> Result<Vec<(&str, &[u8])>, Error> {
    let Some(mut rest) = file.strip_prefix(MAGIC) else {
        return Err(if MAGIC.starts_with(file) { Error::CutShort } else { Error::NotAStateFile });
    };
    match rest.try_get_u16_le().or(Err(Error::CutShort))? {
        VERSION => {}
        0 => return Err(Error::Damaged),
        newer => return Err(Error::Newer(newer)),
    }
    let mut body = take_part(&mut rest).ok_or(Error::CutShort)?;
    if rest.len() < CHECKSUM_LEN {
        return Err(Error::CutShort);
    } else if *rest != *Sha256::digest(&file[..file.len() - rest.len()]) {
        return Err(Error::Damaged);
    }
    let mut rooms = Vec::new();
    while !body.is_empty() {
        let name = take_part(&mut body).and_then(|name| str::from_utf8(name).ok());
        rooms.push(name.zip(take_part(&mut body)).ok_or(Error::Damaged)?);
    }
    Ok(rooms)
}

fn take_part<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = bytes.try_get_u64_le().ok()?.try_into().ok()?;
    bytes.split_off(..len)
}
