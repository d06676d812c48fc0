//! What an account may be called.

use anyhow::{Result, bail, ensure};
use icu_normalizer::ComposingNormalizer;
use icu_properties::props::{
    BidiControl, DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup,
};
use icu_properties::{CodePointMapData, CodePointSetData};

pub(crate) const MAX_NAME_LEN: usize = 32;

/// Unicode counts it as a symbol, but it is drawn as a space.
const BRAILLE_BLANK: char = '\u{2800}';

/// For a new account, whose name must not pass for another's by what nobody can see.
pub(crate) fn valid_name(name: &str) -> Result<String> {
    check_form(name)?;
    if let Some(invisible) = name.chars().find(|&c| is_invisible(c)) {
        bail!("a name has no invisible character, and this has U+{:04X}", u32::from(invisible));
    }
    ensure!(
        ComposingNormalizer::new_nfc().is_normalized(name),
        "a name is in Unicode's composed form (NFC), in which a letter and its accent are one character"
    );
    Ok(name.into())
}

/// What holds for every name, also for one that an earlier version stored under looser rules.
pub(crate) fn check_form(name: &str) -> Result<()> {
    ensure!((1..=MAX_NAME_LEN).contains(&name.len()), "a name is 1 to {MAX_NAME_LEN} bytes");
    ensure!(name == name.trim(), "a name has no space at either end");
    // A colon would not survive a credentials file.
    ensure!(
        !name.contains(':') && !name.contains(moves_text),
        "a name has no colon or control character"
    );
    Ok(())
}

/// Whether it shows as nothing, as a blank other than the plain space, or as each font pleases.
pub(crate) fn is_invisible(c: char) -> bool {
    let unseen = GeneralCategoryGroup::Other.union(GeneralCategoryGroup::Separator);
    (unseen.contains(category(c)) && c != ' ')
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
        || c == BRAILLE_BLANK
}

fn moves_text(c: char) -> bool {
    use GeneralCategory::{Control, LineSeparator, ParagraphSeparator};
    matches!(category(c), Control | LineSeparator | ParagraphSeparator)
        || CodePointSetData::new::<BidiControl>().contains(c)
}

fn category(c: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_any_script_are_taken() {
        for name in ["mira", "Mary Ann", "zoë", "Мира", "浪人", "미라", "ميرا", "मीरा", "มิร่า", "🦊"]
        {
            assert_eq!(valid_name(name).unwrap(), name);
        }
    }

    #[test]
    fn what_cannot_be_seen_is_refused_but_an_old_name_keeps_its_form() {
        let ignorable = "\u{ad}\u{34f}\u{115f}\u{180e}\u{200c}\u{200d}\u{3164}\u{fe0f}\u{e0041}";
        let blank = "\u{a0}\u{2003}\u{2800}\u{3000}";
        let (private, unassigned, loose_accent) = ("\u{e000}", "\u{10ffff}", "\u{308}");
        for c in [ignorable, blank, private, unassigned, loose_accent].concat().chars() {
            let name = format!("mi{c}ra");
            assert!(valid_name(&name).is_err() && check_form(&name).is_ok(), "{c:?}");
        }
    }

    #[test]
    fn a_name_that_no_account_could_ever_have_is_not_of_the_form() {
        for name in ["", " a", "a:b", "a\n\x1b[31m", "a\u{202e}", "a\u{2028}b", &"n".repeat(33)] {
            assert!(check_form(name).is_err(), "{name:?}");
        }
    }
}
