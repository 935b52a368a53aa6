//! The safety judge's settings.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use clap::{ArgAction, Args, builder::BoolishValueParser};
use coilpen_policy::JudgeConfig;

use super::{HEADING, duration};
use crate::text_file;

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Judge {
    /// The base of an OpenAI-compatible API, such as http://127.0.0.1:8080/v1 [default: none; no code is judged]
    #[arg(long, value_name = "URL")]
    judge_url: Option<String>,
    /// The model that judges
    #[arg(long, value_name = "NAME")]
    judge_model: Option<String>,
    /// The API's key. Other users can read a flag in the process list, so prefer the variable or a file
    #[arg(long, value_name = "KEY", conflicts_with = "judge_api_key_file", allow_hyphen_values = true)]
    judge_api_key: Option<String>,
    /// A file that holds that key
    #[arg(long, value_name = "FILE", conflicts_with = "judge_api_key")]
    judge_api_key_file: Option<PathBuf>,
    /// Judge output too, and show none before the verdict
    #[arg(
        long,
        value_name = "BOOL",
        action = ArgAction::Set,
        value_parser = BoolishValueParser::new(),
        num_args = 0..=1,
        require_equals = true,
        default_value = "false",
        default_missing_value = "true"
    )]
    judge_output: bool,
    /// How long one verdict may take, retries included
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration::parse)]
    judge_timeout: Duration,
}

impl Judge {
    /// Half a configuration is an error, since its author believes that code is being judged.
    pub fn config(self) -> anyhow::Result<Option<JudgeConfig>> {
        let Some(url) = self.judge_url else {
            if self.judge_model.is_some() || self.judge_output {
                bail!("the safety judge needs judge_url");
            }
            return Ok(None);
        };
        let from_file = self.judge_api_key_file.as_deref().map(text_file::read).transpose()?;
        Ok(Some(JudgeConfig {
            url,
            model: self.judge_model.context("the safety judge needs judge_model")?,
            api_key: self.judge_api_key.or(from_file),
            output: self.judge_output,
            timeout: self.judge_timeout,
        }))
    }
}
