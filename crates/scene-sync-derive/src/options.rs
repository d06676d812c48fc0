//! Reading `#[scene(...)]`.

use proc_macro2::Ident;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, DeriveInput, Error, Result};

/// Gives each option to `take`, which says whether it knows the name. `known` lists those it does.
pub(crate) fn parse(
    attributes: &[Attribute],
    known: &str,
    mut take: impl FnMut(&str, &ParseNestedMeta<'_>) -> Result<bool>,
) -> Result<()> {
    let mut seen = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("scene")) {
        attribute.parse_nested_meta(|option| {
            let name = option.path.require_ident()?.to_string();
            if seen.contains(&name) {
                return Err(option.error(format!("`{name}` is given twice")));
            }
            if !take(&name, &option)? {
                return Err(option.error(format!("`{name}` is not an option here; {known}")));
            }
            seen.push(name);
            Ok(())
        })?;
    }
    Ok(())
}

/// Reads `= word`, where the word is one of `choices`.
pub(crate) fn choice(option: &ParseNestedMeta<'_>, choices: &[&str]) -> Result<Ident> {
    let expected = format!("expected one of `{}`", choices.join("`, `"));
    let word: Ident =
        option.value()?.parse().map_err(|error| Error::new(error.span(), &expected))?;
    if choices.iter().any(|choice| word == choice) {
        Ok(word)
    } else {
        Err(Error::new(word.span(), expected))
    }
}

/// The enum variant that a word names: `Owner` for `owner`.
pub(crate) fn variant(word: &Ident) -> Ident {
    let mut name = word.to_string();
    name[..1].make_ascii_uppercase();
    Ident::new(&name, word.span())
}

pub(crate) fn refuse_generics(input: &DeriveInput, what: &str) -> Result<()> {
    if input.generics.params.is_empty() {
        return Ok(());
    }
    let message = format!("{what} cannot be generic, since the schema knows it by its name");
    Err(Error::new_spanned(&input.generics, message))
}
