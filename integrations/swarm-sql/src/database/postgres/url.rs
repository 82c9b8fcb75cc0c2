//! Reads a PostgreSQL URL. No error repeats any part of it that could be a password.

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use swarm_core::store::StoreError;

use crate::error::failed;

const CHANNEL_BINDING: &str = "channel_binding";

/// sqlx would ignore any other, even a misspelt `sslmode`, and write its value to the log.
const PARAMETERS: [&str; 14] = [
    "application_name",
    CHANNEL_BINDING,
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

pub(super) struct Url {
    pub options: PgConnectOptions,
    /// Whether it has `channel_binding=require`, which asks for proof that nobody stands between
    /// us and the server. sqlx has no channel binding, so `options` verify the certificate instead.
    pub requires_binding: bool,
}

impl Url {
    /// `address` is the URL after its scheme and colon.
    pub fn parse(address: &str) -> Result<Self, StoreError> {
        let (location, query) = address.split_once('?').unwrap_or((address, ""));
        check_location(address)?;
        let (mut for_sqlx, mut requires_binding) = (Vec::new(), false);
        for (index, parameter) in query.split('&').filter(|it| !it.is_empty()).enumerate() {
            match parameter.split_once('=') {
                Some((CHANNEL_BINDING, mode)) => requires_binding = is_required(mode)?,
                Some((name, _)) if PARAMETERS.contains(&name) => for_sqlx.push(parameter),
                _ => return Err(unknown_parameter(index)),
            }
        }
        let options: PgConnectOptions = format!("postgres:{location}?{}", for_sqlx.join("&"))
            .parse()
            .map_err(|error| failed("the PostgreSQL URL is not valid", error))?;
        // PgBouncer refuses `extra_float_digits`, which applies only to floats that travel as text.
        let options = options.extra_float_digits(None).disable_statement_logging();
        let options = match (requires_binding, options.get_ssl_mode()) {
            (false, _) => options,
            (true, PgSslMode::Disable) => {
                return Err(StoreError::failed(
                    "`channel_binding=require` needs TLS, which `sslmode=disable` switches off; \
                     remove one of them from the PostgreSQL URL",
                ));
            }
            (true, _) => options.ssl_mode(PgSslMode::VerifyFull),
        };
        Ok(Self { options, requires_binding })
    }
}

/// Refuses a URL whose password would be read as a host, a database or a parameter, and be shown.
fn check_location(address: &str) -> Result<(), StoreError> {
    let Some(address) = address.strip_prefix("//") else {
        return Err(StoreError::failed("a PostgreSQL URL starts with `postgres://`"));
    };
    if address.split_once(['/', '?', '#']).is_some_and(|(_, after_host)| after_host.contains('@')) {
        return Err(StoreError::failed(
            "the PostgreSQL URL has an `@` after its host; in a password or a parameter, \
             write `@` as %40, `/` as %2F, `?` as %3F and `#` as %23",
        ));
    }
    Ok(())
}

fn is_required(channel_binding: &str) -> Result<bool, StoreError> {
    match channel_binding {
        "require" => Ok(true),
        "prefer" | "disable" => Ok(false),
        _ => Err(StoreError::failed(
            "`channel_binding` in the PostgreSQL URL must be `require`, `prefer` or `disable`",
        )),
    }
}

/// Gives the parameter's position, since its name may be the rest of a password.
fn unknown_parameter(index: usize) -> StoreError {
    StoreError::failed(format!(
        "parameter {} of the PostgreSQL URL is not one of {}; in a value, write `&` as %26",
        index + 1,
        PARAMETERS.join(", ")
    ))
}
