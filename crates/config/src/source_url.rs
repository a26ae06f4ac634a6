//! The address of a team's database, on PostgreSQL or on MySQL.

use serde::Deserialize;
use sqlx::{
    ConnectOptions,
    mysql::{MySqlConnectOptions, MySqlSslMode},
    postgres::PgConnectOptions,
};
use url::Url;

use crate::{DatabaseUrl, choose_crypto, database_url::is_only_trust, file_in};

/// A source's address. Errors do not quote it, since it may hold a password.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub enum SourceUrl {
    Postgres(Box<PgConnectOptions>),
    /// MySQL or MariaDB.
    MySql(Box<MySqlConnectOptions>),
}

const MYSQL_PARAMETERS: [&str; 5] = ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket"];

pub(crate) const NOT_MYSQL: &str = "this is not a MySQL URL.\n\
    Write mysql://USER:PASSWORD@HOST:3306/DATABASE, with any / ? # @ in the password percent-encoded.";

/// Whether the text begins as a MySQL address does.
pub(crate) fn is_mysql(text: &str) -> bool {
    ["mysql:", "mariadb:"].iter().any(|scheme| text.trim_start().starts_with(scheme))
}

impl TryFrom<String> for SourceUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if is_mysql(&text) {
            return mysql(&text).map(|options| Self::MySql(options.into()));
        }
        DatabaseUrl::try_from(text).map(|url| Self::Postgres(url.0.into()))
    }
}

/// MySQL's own client checks the server against `ssl-ca` alone. The driver trusts the system's authorities beside it, so
/// where the host's name is not checked, any public certificate would do.
fn mysql(text: &str) -> Result<MySqlConnectOptions, String> {
    let url = Url::parse(text.trim()).map_err(|_| NOT_MYSQL)?;
    if url.query_pairs().any(|(name, _)| !MYSQL_PARAMETERS.contains(&&*name)) {
        return Err(format!("the address has an unknown parameter.\nUse only these: {}.", MYSQL_PARAMETERS.join(", ")));
    }
    let wrong_mode = "this is no `ssl-mode`.\nWrite DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.";
    if url.query_pairs().any(|(name, mode)| name == "ssl-mode" && mode.parse::<MySqlSslMode>().is_err()) {
        return Err(wrong_mode.to_owned());
    }
    let options = MySqlConnectOptions::from_url(&url).ok().filter(|it| it.get_database().is_some()).ok_or(NOT_MYSQL)?;
    match (options.get_ssl_mode(), file_in(&url, "ssl-ca")) {
        (MySqlSslMode::Disabled | MySqlSslMode::VerifyIdentity, _) => Ok(options),
        (MySqlSslMode::Preferred | MySqlSslMode::Required, None) => Ok(options),
        (_, Some(file)) if is_only_trust(&file) => {
            choose_crypto();
            Ok(options.ssl_mode(MySqlSslMode::VerifyCa))
        }
        _ => Err("with this `ssl-mode`, sagadesk would accept any server that has a public certificate.\n\
                  Write ssl-mode=VERIFY_IDENTITY. If the server's certificate does not name its host, set SSL_CERT_FILE to \
                  the file in `ssl-ca` and unset SSL_CERT_DIR, so that no other authority is trusted."
            .to_owned()),
    }
}
