//! Advice for an agent whose code, or whose error, mentions one of the operator's topics.

mod table;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use coilpen_proto::v1;

use self::table::{Hint, TableError};
use crate::stored::Advice;

const REFERENCE_SEPARATOR: &str = "; ";

/// The table of hints. Cheap to clone. The default is the built-in table.
#[derive(Clone, Debug)]
pub struct Hints(Arc<Index>);

#[derive(Debug)]
struct Index {
    hints: Vec<Hint>,
    by_first_word: HashMap<String, Vec<Phrase>>,
}

#[derive(Debug)]
struct Phrase {
    later_words: Vec<String>,
    hint: usize,
}

impl Default for Hints {
    fn default() -> Self {
        Self::parse(include_str!("builtin.toml")).expect("the built-in table is valid")
    }
}

impl Hints {
    /// Reads a table in TOML. An empty one gives no advice.
    pub fn parse(text: &str) -> Result<Self, TableError> {
        let hints = table::parse(text)?;
        let mut by_first_word = HashMap::<_, Vec<_>>::new();
        for (hint, phrases) in hints.iter().map(|hint| &hint.words).enumerate() {
            for phrase in phrases {
                let mut words = words(phrase.get_ref()).map(str::to_lowercase);
                let first = words.next().unwrap_or_default();
                by_first_word.entry(first).or_default().push(Phrase { later_words: words.collect(), hint });
            }
        }
        Ok(Self(Arc::new(Index { hints, by_first_word })))
    }

    /// What the table has to say about some code and its error.
    pub(crate) fn advise(&self, code: &str, error: Option<&v1::Error>) -> Option<Advice> {
        if self.0.hints.is_empty() {
            return None;
        }
        let mut matched = BTreeSet::new();
        self.find(code, &mut matched);
        for text in error.iter().flat_map(|error| [&error.r#type, &error.message, &error.traceback]) {
            self.find(text, &mut matched);
        }
        let hints = || matched.iter().map(|&index| &self.0.hints[index]);
        (!matched.is_empty()).then(|| Advice {
            agent_reminders: distinct(hints().map(|hint| hint.reminder.get_ref())),
            sandbox_tools_recommended: distinct(hints().flat_map(|hint| &hint.tools)),
            sandbox_tools_reference: distinct(hints().map(|hint| &hint.reference)).join(REFERENCE_SEPARATOR),
        })
    }

    /// One look-up for each word of the text, however large the table is.
    fn find(&self, text: &str, matched: &mut BTreeSet<usize>) {
        let (mut words, mut lowered) = (words(text), String::new());
        while let Some(word) = words.next() {
            write_lower_case(word, &mut lowered);
            for phrase in self.0.by_first_word.get(&lowered).into_iter().flatten() {
                let following = words.clone().take(phrase.later_words.len()).map(str::to_lowercase);
                if following.eq(phrase.later_words.iter().map(String::as_str)) {
                    matched.insert(phrase.hint);
                }
            }
        }
    }
}

/// Runs of letters and digits, so that `eks_client` mentions `eks` and `weeks` does not.
fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The usual word needs no allocation.
fn write_lower_case(word: &str, lowered: &mut String) {
    if word.is_ascii() {
        word.clone_into(lowered);
        lowered.make_ascii_lowercase();
    } else {
        *lowered = word.to_lowercase();
    }
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    texts.filter(|text| !text.is_empty() && seen.insert(*text)).cloned().collect()
}
