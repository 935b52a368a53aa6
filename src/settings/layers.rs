//! Gives each setting its value: from a flag, or else a variable, or else the file.
//!
//! A value from a variable or the file becomes the option's default, so one parser serves all three. clap can read
//! variables itself, but it blames the flag for a bad one, and lets no flag override a variable that conflicts with it.

use std::{error::Error, ffi::OsString};

use anyhow::{Context, bail};
use clap::{Arg, ArgMatches, Command, parser::ValueSource};

use super::HEADING;

/// A value for a setting, and where it was found.
#[derive(Clone, Debug)]
pub struct Given {
    pub key: String,
    pub value: OsString,
    pub origin: String,
}

fn is_setting(arg: &Arg) -> bool {
    arg.get_help_heading() == Some(HEADING)
}

fn own_settings(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| is_setting(arg))
}

/// The settings of a command and of all its subcommands.
pub fn all_settings(command: &Command) -> Vec<&Arg> {
    own_settings(command).chain(command.get_subcommands().flat_map(all_settings)).collect()
}

/// Adds the rule to the help of every command.
pub fn explain(command: Command) -> Command {
    command.mut_subcommands(explain).after_help(
        "Each setting also has a variable and a key in coilpen.toml: --log-level is COILPEN_LOG_LEVEL and log_level. \
         A flag overrides a variable, and a variable overrides the file.",
    )
}

/// Fills in the settings of the chosen command that `flags` leaves out.
pub fn apply(
    mut command: Command,
    flags: &ArgMatches,
    variable: &dyn Fn(&str) -> Option<OsString>,
    file: &[Given],
) -> anyhow::Result<Command> {
    let from_variables: Vec<_> = own_settings(&command)
        .filter_map(|arg| {
            let origin = format!("COILPEN_{}", arg.get_id().as_str().to_uppercase());
            let value = variable(&origin).filter(|value| !value.is_empty())?;
            Some(Given { key: arg.get_id().to_string(), value, origin })
        })
        .collect();
    let mut settled: Vec<_> = own_settings(&command)
        .map(|arg| arg.get_id().to_string())
        .filter(|key| flags.value_source(key) == Some(ValueSource::CommandLine))
        .collect();

    for layer in [&from_variables, file] {
        for given in choose(&command, layer, &settled)? {
            command = command.mut_arg(&given.key, |arg| arg.default_value(given.value.clone()));
            settled.push(given.key.clone());
        }
    }

    if let Some((name, flags)) = flags.subcommand()
        && let Some(subcommand) = command.find_subcommand_mut(name)
    {
        *subcommand = apply(subcommand.clone(), flags, variable, file)?;
    }
    Ok(command)
}

/// The values of one layer that no higher layer has settled, itself or through a setting that excludes it.
fn choose<'a>(command: &Command, layer: &'a [Given], settled: &[String]) -> anyhow::Result<Vec<&'a Given>> {
    let mut chosen: Vec<&Given> = Vec::new();
    for given in layer {
        let Some(arg) = own_settings(command).find(|arg| arg.get_id() == &given.key) else { continue };
        let rivals = command.get_arg_conflicts_with(arg);
        let is_rival = |key: &String| rivals.iter().any(|rival| rival.get_id() == key);
        if settled.iter().any(|key| *key == given.key || is_rival(key)) {
            continue;
        }
        if let Some(rival) = chosen.iter().find(|other| is_rival(&other.key)) {
            bail!("{} and {} cannot both be set", rival.origin, given.origin);
        }
        check(arg, given)?;
        chosen.push(given);
    }
    Ok(chosen)
}

/// Parses a value as its flag would, and on failure names where it came from.
pub fn check(setting: &Arg, given: &Given) -> anyhow::Result<()> {
    let alone =
        Arg::new("value").value_parser(setting.get_value_parser().clone()).ignore_case(setting.is_ignore_case_set());
    let Err(error) =
        Command::new("check").arg(alone).try_get_matches_from(["check".as_ref(), "--".as_ref(), &*given.value])
    else {
        return Ok(());
    };
    let choices: Vec<_> = setting.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let reason = match error.source() {
        Some(reason) => reason.to_string(),
        None if !choices.is_empty() => format!("it must be one of {}", choices.join(", ")),
        None if given.value.is_empty() => "it is empty".to_owned(),
        None => error.kind().to_string(),
    };
    Err(anyhow::Error::msg(reason)).with_context(|| format!("{} has a bad value", given.origin))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, FromArgMatches};

    use super::*;
    use crate::{
        cli::{self, Cli},
        describe,
    };

    type Pairs<'a> = &'a [(&'a str, &'a str)];

    fn resolve(flags: &str, variables: Pairs, file: Pairs) -> Result<Cli, String> {
        let argv = || ["coilpen"].into_iter().chain(flags.split(' '));
        let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        let file: Vec<_> = file
            .iter()
            .map(|&(key, value)| Given { key: key.into(), value: value.into(), origin: key.into() })
            .collect();
        let flags = Cli::command().get_matches_from(argv());
        let command = apply(Cli::command(), &flags, &variable, &file).map_err(|error| describe(&error))?;
        Ok(Cli::from_arg_matches(&command.get_matches_from(argv())).unwrap())
    }

    fn pool_size(flags: &str, variables: Pairs, file: Pairs) -> Result<usize, String> {
        let cli::Command::Serve(args) = resolve(flags, variables, file)?.command else { panic!("not serve") };
        Ok(args.capacity.pool_size)
    }

    #[test]
    fn a_flag_beats_a_variable_which_beats_the_file_which_beats_the_default() {
        let (variable, file) = (&[("COILPEN_POOL_SIZE", "6")], &[("pool_size", "7")]);
        assert_eq!(pool_size("serve --pool-size 5", variable, file), Ok(5));
        assert_eq!(pool_size("serve", variable, file), Ok(6));
        assert_eq!(pool_size("serve", &[], file), Ok(7));
        assert_eq!(pool_size("serve", &[], &[]), Ok(2));
    }

    #[test]
    fn an_empty_variable_counts_as_unset() {
        assert_eq!(pool_size("serve", &[("COILPEN_POOL_SIZE", "")], &[("pool_size", "7")]), Ok(7));
    }

    #[test]
    fn a_bad_variable_is_named_unless_a_flag_overrides_it() {
        let variable = &[("COILPEN_POOL_SIZE", "many")];
        assert!(pool_size("serve", variable, &[]).unwrap_err().starts_with("COILPEN_POOL_SIZE has a bad value"));
        assert_eq!(pool_size("serve --pool-size 1", variable, &[]), Ok(1));
    }

    #[test]
    fn a_bad_choice_lists_the_good_ones() {
        let error = pool_size("serve", &[("COILPEN_SQLITE_SYNCHRONOUS", "always")], &[]).unwrap_err();
        assert!(error.ends_with("one of normal, full"), "{error}");
    }

    #[test]
    fn a_global_setting_is_layered_on_either_side_of_the_command() {
        use coilpen_telemetry::Format;
        let format = |flags| resolve(flags, &[("COILPEN_LOG_FORMAT", "json")], &[]).unwrap().logging.log_format;
        assert_eq!(format("policy"), Format::Json);
        assert_eq!(format("policy --log-format text"), Format::Text);
        assert_eq!(format("--log-format text policy"), Format::Text);
    }

    #[test]
    fn of_two_settings_that_exclude_each_other_the_higher_layer_wins() {
        let cli = resolve("run - --token-file f", &[("COILPEN_TOKEN", "t")], &[]).unwrap();
        let cli::Command::Run(args) = cli.command else { panic!("not run") };
        assert_eq!((args.client.token, args.client.token_file), (None, Some("f".into())));

        let both = resolve("run -", &[("COILPEN_TOKEN", "t"), ("COILPEN_TOKEN_FILE", "f")], &[]);
        assert_eq!(both.err().unwrap(), "COILPEN_TOKEN and COILPEN_TOKEN_FILE cannot both be set");
    }
}
