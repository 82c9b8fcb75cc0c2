//! Finds things by the names that people type.

use std::collections::{HashMap, HashSet};

use icu_normalizer::ComposingNormalizerBorrowed;

use super::error::{BuildError, BuildErrorKind, excerpt_of};
use crate::graph::{Spelling, USER_STEP};

/// The most characters in the name of an agent or a flow.
pub const MAX_NAME_LENGTH: usize = 200;

/// Things by name. Spacing never matters, and letter case only where it tells two names apart.
pub(super) struct NameIndex<T> {
    /// What the entries are, for errors: "an agent of this swarm".
    kind: &'static str,
    entries: Vec<(String, T)>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

impl<T: Copy> NameIndex<T> {
    pub fn new<'n>(kind: &'static str, entries: impl IntoIterator<Item = (&'n str, T)>) -> Self {
        let entries: Vec<_> = entries.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
        let mut by_folded_name = HashMap::<_, Vec<_>>::new();
        for (index, (name, _)) in entries.iter().enumerate() {
            by_folded_name.entry(fold(name)).or_default().push(index);
        }
        Self { kind, entries, by_folded_name }
    }

    /// Whether any name matches this one when letter case is ignored.
    pub fn knows(&self, name: &str) -> bool {
        !self.similar(name).is_empty()
    }

    pub fn find_exactly(&self, name: &str) -> Option<T> {
        let name = tidy(name);
        let mut exact = self.similar(&name).into_iter().filter(|(it, _)| tidy(it) == name);
        exact.next().filter(|_| exact.next().is_none()).map(|(_, it)| *it)
    }

    pub fn lookup(&self, name: &str) -> Option<T> {
        match self.similar(name).as_slice() {
            [(_, only)] => Some(*only),
            _ => self.find_exactly(name),
        }
    }

    pub fn find(&self, name: &str) -> Result<T, BuildError> {
        if let Some(found) = self.lookup(name) {
            return Ok(found);
        }
        let shown = excerpt_of(&tidy(name));
        match self.similar(name).as_slice() {
            [] => {
                let message = format!("`{shown}` is not {}", self.kind);
                Err(BuildError::new(BuildErrorKind::UnknownName, message)
                    .with_help(self.hint(name)))
            }
            several if several.iter().any(|(it, _)| tidy(it) == tidy(name)) => {
                let message = format!("`{shown}` names a tool, and also an agent or a flow");
                Err(BuildError::new(BuildErrorKind::AmbiguousName, message).with_help("rename one"))
            }
            several => {
                let message = format!("`{shown}` could be any of several names");
                let names: Vec<_> = several.iter().map(|(name, _)| format!("`{name}`")).collect();
                let help = format!("did you mean {}?", names.join(" or "));
                Err(BuildError::new(BuildErrorKind::AmbiguousName, message).with_help(help))
            }
        }
    }

    fn similar(&self, name: &str) -> Vec<&(String, T)> {
        let places = self.by_folded_name.get(&fold(name)).into_iter().flatten();
        places.map(|index| &self.entries[*index]).collect()
    }

    fn hint(&self, name: &str) -> String {
        let typed: String = fold(name).chars().take(MAX_NAME_LENGTH).collect();
        let distance = |known: &str| {
            let known = fold(known);
            let edits = strsim::osa_distance(&typed, &known);
            let is_near = edits <= known.chars().count().div_ceil(3);
            (is_near || typed.len() > 2 && known.contains(&typed)).then_some(edits)
        };
        let names = self.entries.iter().map(|(name, _)| name.as_str());
        let near = names.clone().filter_map(|known| Some((distance(known)?, known)));
        if let Some((_, nearest)) = near.min_by_key(|(edits, _)| *edits) {
            return format!("did you mean `{}`?", Spelling(nearest));
        }
        let listed: Vec<_> = names.take(12).map(|name| format!("`{}`", Spelling(name))).collect();
        match self.entries.len() - listed.len() {
            _ if listed.is_empty() => "there are none yet".into(),
            0 => format!("choose from {}", listed.join(", ")),
            more => format!("choose from {} and {more} more", listed.join(", ")),
        }
    }
}

/// Whitespace, and the invisible marks that come along when text is pasted.
pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}')
}

/// A name with single spaces and composed accents.
pub(super) fn tidy(name: &str) -> String {
    let words: Vec<_> = name.split(is_blank).filter(|word| !word.is_empty()).collect();
    ComposingNormalizerBorrowed::new_nfc().normalize(&words.join(" ")).into_owned()
}

fn fold(name: &str) -> String {
    // Going through capitals makes `ß` equal `ss`, and each Greek sigma the other.
    let name = ComposingNormalizerBorrowed::new_nfkc().normalize(name).to_uppercase();
    tidy(&name.to_lowercase())
}

/// Each name comes with what it names, such as "an agent".
pub(super) fn check_all<'n>(
    plural: &str,
    names: impl Iterator<Item = (&'n str, &'n str)>,
) -> Result<(), BuildError> {
    let mut seen = HashSet::new();
    for (what, name) in names {
        check(what, name)?;
        if !seen.insert(tidy(name)) {
            let message = format!("two {plural} are called `{name}`");
            let error = BuildError::new(BuildErrorKind::Duplicate, message);
            return Err(error.with_help("remove one, or give it another name"));
        }
    }
    Ok(())
}

/// Refuses a name that could not be shown or typed.
fn check(what: &str, name: &str) -> Result<(), BuildError> {
    let shown = excerpt_of(name);
    let (kind, message) = if name.is_empty() {
        (BuildErrorKind::InvalidName, format!("{what} has no name"))
    } else if name.chars().count() > MAX_NAME_LENGTH {
        let message = format!("the name `{shown}` has more than {MAX_NAME_LENGTH} characters");
        (BuildErrorKind::Limit, message)
    } else if name.contains(char::is_control) {
        (BuildErrorKind::InvalidName, format!("the name `{shown}` holds a control character"))
    } else if name.eq_ignore_ascii_case(USER_STEP) {
        let message = format!("{what} cannot be named `{name}`, which stands for a person");
        (BuildErrorKind::InvalidName, message)
    } else {
        return Ok(());
    };
    Err(BuildError::new(kind, message))
}
