//! Reads a blueprint from TOML or JSON. The keys are those of the API, but an input's `default` is a plain value.

use std::path::Path;

use anyhow::{Context, bail};
use coilpen_proto::v1::{Blueprint, BlueprintInput, Phase};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

use crate::text_file;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "V: Deserialize<'de>")]
struct File<V> {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    environment: String,
    #[serde(default = "Vec::new")]
    inputs: Vec<Input<V>>,
    phases: Vec<Phase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "V: Deserialize<'de>")]
struct Input<V> {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    r#type: String,
    #[serde(default = "Option::default", deserialize_with = "even_if_null")]
    default: Option<V>,
}

fn even_if_null<'de, D: Deserializer<'de>, V: Deserialize<'de>>(deserializer: D) -> Result<Option<V>, D::Error> {
    V::deserialize(deserializer).map(Some)
}

impl<V> File<V> {
    fn into_blueprint(self, to_json: impl Fn(V) -> anyhow::Result<String>) -> anyhow::Result<Blueprint> {
        let Self { name, description, environment, inputs, phases } = self;
        let input = |Input { name, description, r#type, default }| {
            let default_json = default.map(&to_json).transpose().with_context(|| format!("the input {name:?}"))?;
            Ok(BlueprintInput { name, description, r#type, default_json: default_json.unwrap_or_default() })
        };
        let inputs = inputs.into_iter().map(input).collect::<anyhow::Result<_>>()?;
        Ok(Blueprint { name, description, environment, inputs, phases, ..Default::default() })
    }
}

fn as_json(value: toml::Value) -> anyhow::Result<Value> {
    Ok(match value {
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Float(number) if !number.is_finite() => bail!("JSON cannot hold {number}"),
        toml::Value::Array(items) => items.into_iter().map(as_json).collect::<anyhow::Result<_>>()?,
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, value)| Ok((key, as_json(value)?))).collect::<anyhow::Result<_>>()?
        }
        plain => serde_json::to_value(plain)?,
    })
}

/// No TOML document begins with a brace, so the text says which it is, even from a pipe.
fn parse(text: &str) -> anyhow::Result<Blueprint> {
    if text.trim_start().starts_with('{') {
        serde_json::from_str::<File<Box<RawValue>>>(text)?.into_blueprint(|value| Ok(value.get().to_owned()))
    } else {
        toml::from_str::<File<toml::Value>>(text)?.into_blueprint(|value| Ok(as_json(value)?.to_string()))
    }
}

pub fn read(path: &Path) -> anyhow::Result<Blueprint> {
    parse(&text_file::read(path)?).with_context(|| format!("{} is not a blueprint", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toml_and_json_say_the_same() {
        let toml = "name = 'b'\ninputs = [{ name = 'since', default = { day = 2024-02-29 } }]\n[[phases]]\nname = 'p'\n\
                    required_checks = [{ name = 'c', script_path = 'c.py', expected_exit_code = 3, timeout = '30s' }]";
        let json = r#" {"name": "b", "inputs": [{"name": "since", "default": {"day":"2024-02-29"}}],
            "phases": [{"name": "p", "required_checks": [
                {"name": "c", "script_path": "c.py", "expected_exit_code": 3, "timeout": "30s"}]}]}"#;
        let blueprint = parse(toml).unwrap();
        assert_eq!(blueprint, parse(json).unwrap());
        assert_eq!(blueprint.phases[0].required_checks[0].expected_exit_code, 3);
    }

    #[test]
    fn null_is_a_default() {
        let blueprint = parse(r#"{"name": "b", "phases": [], "inputs": [{"name": "i", "default": null}]}"#).unwrap();
        assert_eq!(blueprint.inputs[0].default_json, "null");
    }

    /// It would otherwise leave a phase without a gate.
    #[test]
    fn a_misspelt_key_is_an_error() {
        let error = parse("name = 'b'\n[[phases]]\nname = 'p'\n[[phases.required_check]]\nname = 'c'").unwrap_err();
        assert!(error.to_string().contains("unknown field `required_check`"), "{error}");
    }
}
