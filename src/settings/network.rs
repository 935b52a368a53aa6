//! What tenants may reach, and by which way.

use std::str::FromStr;

use anyhow::bail;
use clap::{ArgAction, Args, builder::BoolishValueParser};
use coilpen_egress::{Config, Pattern, Ports, Upstream};

use super::HEADING;

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Network {
    /// The private destinations that every tenant may reach: CIDR blocks, IP addresses and host names [default: none]
    #[arg(long, value_name = "HOSTS")]
    private_addresses: Option<Hosts>,
    /// The ports on which HTTP and HTTPS are permitted, such as 443,8000-8999
    #[arg(long, value_name = "PORTS", default_value_t)]
    egress_ports: Ports,
    /// A proxy for tenants' connections, as http://USER:PASSWORD@HOST:PORT. Other users can read a flag in the process
    /// list, so with a login prefer the variable or the file [default: none]
    #[arg(long, value_name = "URL")]
    upstream_proxy: Option<String>,
    /// The destinations that are dialled directly, and not through that proxy [default: none]
    #[arg(long, value_name = "HOSTS")]
    upstream_no_proxy: Option<Hosts>,
    /// Give that proxy host names in place of checked addresses. It must then refuse private addresses itself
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
    upstream_resolves_names: bool,
}

/// Patterns, one to a line or with commas between them.
#[derive(Clone, Default)]
pub struct Hosts(Vec<Pattern>);

impl FromStr for Hosts {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entries = text.split([',', '\n']).map(str::trim).filter(|entry| !entry.is_empty());
        entries.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl Network {
    /// Half a configuration is an error, since its author believes that connections go through a proxy.
    pub fn config(&self) -> anyhow::Result<Config> {
        // Parsed here, since clap's message would quote the password.
        let upstream = self.upstream_proxy.as_deref().map(Upstream::from_str).transpose();
        let mut upstream = upstream.map_err(anyhow::Error::msg)?;
        if let Some(upstream) = &mut upstream {
            upstream.bypass = self.upstream_no_proxy.clone().unwrap_or_default().0;
            upstream.resolves_names = self.upstream_resolves_names;
        } else if self.upstream_no_proxy.is_some() || self.upstream_resolves_names {
            bail!("upstream_no_proxy and upstream_resolves_names need upstream_proxy");
        }
        let private_addresses = self.private_addresses.clone().unwrap_or_default().0;
        Ok(Config { private_addresses, ports: self.egress_ports.clone(), upstream })
    }
}
