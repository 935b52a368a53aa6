//! A JSON object that is written back as it was read: its keys in order, and its values to the letter.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::{ser::PrettyFormatter, value::RawValue};

#[derive(Default)]
pub struct Object(Vec<(String, Box<RawValue>)>);

impl Object {
    /// Of two members with one name the last counts, as in Jupyter.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.0.iter().rfind(|(name, _)| name == key).and_then(|(_, value)| serde_json::from_str(value.get()).ok())
    }

    pub fn set(&mut self, key: &str, value: Box<RawValue>) {
        match self.0.iter_mut().rfind(|(name, _)| name == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.to_owned(), value)),
        }
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, key: &str) -> bool {
        self.0.extract_if(.., |(name, _)| name == key).count() > 0
    }
}

/// A value's JSON, indented for a place that is `depth` levels into the file.
pub fn indented(value: &impl Serialize, indent: &str, depth: usize) -> anyhow::Result<Box<RawValue>> {
    // Only the serializer can tell its own lines from those of values that are kept, so it is given the levels.
    struct Within<'a, T>(&'a T, usize);
    impl<T: Serialize> Serialize for Within<'_, T> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            match self.1.checked_sub(1) {
                Some(depth) => serializer.collect_seq([Within(self.0, depth)]),
                None => self.0.serialize(serializer),
            }
        }
    }
    let (mut bytes, formatter) = (Vec::new(), PrettyFormatter::with_indent(indent.as_bytes()));
    Within(value, depth).serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
    let text = (0..depth).fold(str::from_utf8(&bytes)?, |text, _| text[1..text.len() - 1].trim());
    Ok(RawValue::from_string(text.to_owned())?)
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
