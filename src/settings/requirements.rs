//! A list of requirements in one string.

use std::{convert::Infallible, str::FromStr};

/// Requirements separated by commas or line breaks. The env-manager judges each one.
#[derive(Clone, Debug)]
pub struct Requirements(pub Vec<String>);

impl FromStr for Requirements {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let items = text.lines().flat_map(split_at_commas).map(str::trim).filter(|item| !item.is_empty());
        Ok(Self(items.map(str::to_owned).collect()))
    }
}

/// A requirement has commas of its own: between extras, between version bounds, and in a marker's strings.
fn split_at_commas(line: &str) -> Vec<&str> {
    let (mut items, mut start, mut closer) = (Vec::new(), 0, None);
    for (at, character) in line.char_indices() {
        match (closer, character) {
            (Some(_), _) => closer = closer.filter(|&closer| closer != character),
            (None, '[') => closer = Some(']'),
            (None, '"' | '\'') => closer = Some(character),
            (None, ',') if !line[at + 1..].trim_start().starts_with(['<', '>', '=', '!', '~']) => {
                items.push(&line[start..at]);
                start = at + 1;
            }
            (None, _) => {}
        }
    }
    items.push(&line[start..]);
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comma_between_requirements_separates_them() {
        let Ok(Requirements(items)) = "six, pandas[excel,html]>=2, <4,tomli; os_name in 'posix,nt'\nidna,".parse();
        assert_eq!(items, ["six", "pandas[excel,html]>=2, <4", "tomli; os_name in 'posix,nt'", "idna"]);
    }

    #[test]
    fn an_empty_string_is_an_empty_list() {
        let Ok(Requirements(items)) = "".parse();
        assert!(items.is_empty());
    }
}
