//! One question to an OpenAI-compatible chat endpoint.

use std::{fmt, time::Duration};

use reqwest::{
    Client, StatusCode, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER},
    redirect,
};
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::JudgeConfig;

const PATH: &str = "/chat/completions";
const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_REPLY_BYTES: usize = 1 << 20;

/// Why there is no verdict. It holds nothing that the endpoint said, nor its address, which may have a key in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outage {
    TimedOut,
    Unreachable,
    Refused { status: StatusCode, retry_after: Option<Duration> },
    NoCompletion,
    NoDecision,
}

impl fmt::Display for Outage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => out.write_str("timeout: no answer came within judge_timeout"),
            Self::Unreachable => out.write_str("connection: the endpoint is down, or its certificate is not trusted"),
            Self::Refused { status, .. } => write!(out, "http: the endpoint answered {status}"),
            Self::NoCompletion => out.write_str("malformed: the reply is not a chat completion"),
            Self::NoDecision => out.write_str("malformed: the model's answer is not a verdict"),
        }
    }
}

impl Outage {
    /// How long to wait, if trying again can help.
    fn pause(self, attempt: u32) -> Option<Duration> {
        let usual = FIRST_PAUSE * 2_u32.pow(attempt - 1);
        match self {
            Self::Unreachable => Some(usual),
            Self::Refused { status, retry_after }
                if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() =>
            {
                Some(retry_after.unwrap_or(usual))
            }
            _ => None,
        }
    }
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
}

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    model: String,
}

impl Endpoint {
    pub(super) fn new(config: &JudgeConfig) -> Result<Self, String> {
        let url = Url::parse(&config.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or("judge_url must begin with http:// or https://")?;
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{}{PATH}", base.strip_suffix(PATH).unwrap_or(base)));

        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some(key) = &config.api_key {
            let value = HeaderValue::try_from(format!("Bearer {}", key.trim()));
            let mut value = value.map_err(|_| "the judge's API key must be one line of plain text")?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        // It fails only if the provider is installed already.
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the provider that tonic and sqlx use"
        )]
        let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
        // A redirect would send the code somewhere that the operator did not name.
        let client = Client::builder().default_headers(headers).redirect(redirect::Policy::none()).build();
        let client = client.map_err(|error| format!("cannot set up the judge's client: {error}"))?;
        Ok(Self { client, url, model: config.model.clone() })
    }

    /// The text of the model's answer.
    pub(super) async fn ask(&self, instructions: &str, question: String, deadline: Instant) -> Result<String, Outage> {
        // Nothing more is set, since each optional parameter is refused by some model or server.
        let messages = json!([{"role": "system", "content": instructions}, {"role": "user", "content": question}]);
        let body = json!({"model": self.model, "messages": messages}).to_string();
        let mut attempt = 1;
        loop {
            let outage = match timeout_at(deadline, self.post(body.clone())).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(outage)) => outage,
                Err(_) => Outage::TimedOut,
            };
            let time_left = deadline.saturating_duration_since(Instant::now());
            sleep(outage.pause(attempt).filter(|&pause| attempt < ATTEMPTS && pause < time_left).ok_or(outage)?).await;
            attempt += 1;
        }
    }

    async fn post(&self, body: String) -> Result<String, Outage> {
        let mut response =
            self.client.post(self.url.clone()).body(body).send().await.map_err(|_| Outage::Unreachable)?;
        if !response.status().is_success() {
            let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            return Err(Outage::Refused { status: response.status(), retry_after: seconds.map(Duration::from_secs) });
        }
        let mut reply = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| Outage::Unreachable)? {
            reply.extend_from_slice(&chunk);
            if reply.len() > LONGEST_REPLY_BYTES {
                return Err(Outage::NoCompletion);
            }
        }
        let completion: Completion = serde_json::from_slice(&reply).map_err(|_| Outage::NoCompletion)?;
        completion.choices.into_iter().next().and_then(|choice| choice.message.content).ok_or(Outage::NoDecision)
    }
}
