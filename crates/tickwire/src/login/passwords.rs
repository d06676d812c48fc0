//! Password hashes: argon2, as PHC strings.

use std::sync::Mutex;

use anyhow::{Context, Result};
use argon2::password_hash::phc::{Output, PasswordHash, Salt};
use argon2::{Algorithm, Argon2, Block, Params, Version};

/// Memory that earlier hashes worked in. Left to allocate its 19 MiB for each, argon2 fragments
/// glibc's heap until a server holds over 300 MiB.
static SPARE_MEMORY: Mutex<Vec<Vec<Block>>> = Mutex::new(Vec::new());

pub(super) fn hash(password: &str) -> Result<String> {
    let (algorithm, version, salt) = (Algorithm::default(), Version::default(), Salt::generate());
    let argon2 = Argon2::new(algorithm, version, Params::default());
    let hash = PasswordHash {
        algorithm: algorithm.ident(),
        version: Some(version.into()),
        params: argon2.params().try_into()?,
        hash: Some(derive(&argon2, password, &salt)?),
        salt: Some(salt),
    };
    Ok(hash.to_string())
}

pub(super) fn matches(password: &str, stored: &str) -> Result<bool> {
    let stored = PasswordHash::new(stored)?;
    let version = stored.version.map(Version::try_from).transpose()?.unwrap_or_default();
    let argon2 = Argon2::new(stored.algorithm.as_str().parse()?, version, (&stored).try_into()?);
    let (salt, expected) = stored.salt.zip(stored.hash).context("it is cut short")?;
    // Outputs are compared in constant time.
    Ok(derive(&argon2, password, &salt)? == expected)
}

fn derive(argon2: &Argon2<'_>, password: &str, salt: &Salt) -> Result<Output> {
    let spares = || SPARE_MEMORY.lock().expect("a push or a pop does not panic");
    let (mut memory, blocks) = (spares().pop().unwrap_or_default(), argon2.params().block_count());
    memory.try_reserve_exact(blocks.saturating_sub(memory.len()))?;
    memory.resize(blocks, Block::default());

    let mut output = vec![0; argon2.params().output_len().unwrap_or(Params::DEFAULT_OUTPUT_LEN)];
    argon2.hash_password_into_with_memory(password.as_bytes(), salt, &mut output, &mut memory)?;
    // The blocks would make guessing the password cheap for anyone who got a core dump.
    memory.fill(Block::default());
    spares().push(memory);
    Ok(Output::new(&output)?)
}

#[cfg(test)]
mod tests {
    use argon2::password_hash::{PasswordHasher, PasswordVerifier};

    use super::*;

    #[test]
    fn hashes_agree_with_the_librarys_own_both_ways() {
        let ours = hash("sésame").unwrap();
        assert_eq!(Argon2::default().verify_password("sésame".as_bytes(), ours.as_str()), Ok(()));
        assert_ne!(hash("sésame").unwrap(), ours);

        let unusual = Params::new(64, 3, 2, Some(20)).unwrap();
        for argon2 in [Argon2::default(), Argon2::new(Algorithm::Argon2i, Version::V0x10, unusual)]
        {
            let theirs = argon2.hash_password("sésame".as_bytes()).unwrap().to_string();
            assert!(matches("sésame", &theirs).unwrap() && !matches("sesame", &theirs).unwrap());
            assert!(matches("sésame", theirs.rsplit_once('$').unwrap().0).is_err());
        }
    }
}
