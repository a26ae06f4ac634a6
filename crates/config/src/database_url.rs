//! The address of a PostgreSQL server. One that asks for a check which our driver would skip is refused.

use std::path::{Path, PathBuf};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::Deserialize;
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};
use tracing::subscriber::NoSubscriber;
use url::Url;

use crate::choose_crypto;

/// A PostgreSQL address. Errors do not quote it, since it may hold a password.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct DatabaseUrl(pub PgConnectOptions);

/// What a source's address may have. Any other parameter is more likely a slip, such as a misspelt password.
const PARAMETERS: [&str; 12] = [
    "host",
    "port",
    "dbname",
    "user",
    "password",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "channel_binding",
    "options",
    "statement-cache-capacity",
];

pub(crate) const NOT_AN_ADDRESS: &str = "this is not a PostgreSQL URL.\n\
    Write postgres://USER:PASSWORD@HOST:5432/DATABASE, with any / ? # @ in the password percent-encoded.";

impl TryFrom<String> for DatabaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if url(&text)?.query_pairs().any(|(name, _)| !PARAMETERS.contains(&&*name)) {
            return Err(format!("the address has an unknown parameter.\nUse only these: {}.", PARAMETERS.join(", ")));
        }
        Self::parse(&text)
    }
}

fn url(text: &str) -> Result<Url, &'static str> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql")).ok_or(NOT_AN_ADDRESS)
}

impl DatabaseUrl {
    /// A parameter that the driver does not know is passed over, unless it asks for safety.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut url = url(text)?;
        let given: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        let mut trusts_system = false;
        url.set_query(None);
        for (name, value) in &given {
            match (name.as_str(), value.as_str()) {
                ("sslrootcert", "system") => trusts_system = true,
                ("channel_binding" | "gssencmode", "prefer" | "disable") => {}
                (
                    "channel_binding" | "gssencmode" | "require_auth" | "requirepeer" | "requiressl" | "sslcrl"
                    | "sslcrldir",
                    _,
                ) => {
                    return Err(format!(
                        "sagadesk cannot make the check that `{name}` asks for.\n\
                         Remove it, and write sslmode=verify-full, which proves who the server is."
                    ));
                }
                _ => _ = url.query_pairs_mut().append_pair(name, value),
            }
        }
        // The driver logs the value of each parameter that it does not know, such as `sslpassword`.
        let options = tracing::subscriber::with_default(NoSubscriber::new(), || PgConnectOptions::from_url(&url));
        let mut options = options.map_err(|_| NOT_AN_ADDRESS)?;
        if trusts_system {
            if given.iter().any(|(name, value)| name == "sslmode" && value != "verify-full") {
                return Err("sslrootcert=system trusts public authorities.\nWrite sslmode=verify-full with it.".into());
            }
            options = options.ssl_mode(PgSslMode::VerifyFull);
        }
        check_trust(options).map(Self)
    }
}

/// With a root certificate, libpq takes `require` for `verify-ca`, and trusts that file alone. The driver trusts the
/// system's authorities beside it. Where the host's name is not checked, any public certificate would then do.
fn check_trust(options: PgConnectOptions) -> Result<PgConnectOptions, String> {
    let file = file_in(&options.to_url_lossy(), "sslrootcert");
    match (options.get_ssl_mode(), file.as_deref()) {
        (PgSslMode::Require | PgSslMode::VerifyCa, Some(file)) if is_only_trust(file) => {
            // In this mode alone, the driver asks for the process's provider.
            choose_crypto();
            Ok(options.ssl_mode(PgSslMode::VerifyCa))
        }
        (PgSslMode::Require, Some(_)) | (PgSslMode::VerifyCa, _) => {
            Err("with this `sslmode`, sagadesk would accept any server that has a public certificate.\n\
                 Write sslmode=verify-full. If the server's certificate does not name its host, set SSL_CERT_FILE to the \
                 file in `sslrootcert` and unset SSL_CERT_DIR, so that no other authority is trusted."
                .to_owned())
        }
        _ => Ok(options),
    }
}

/// The file that a parameter of the driver's own address names. Only there does it tell one that came from the
/// environment, such as PGSSLROOTCERT.
pub fn file_in(url: &Url, parameter: &str) -> Option<PathBuf> {
    let (_, file) = url.query_pairs().find(|(name, _)| name == parameter)?;
    Some(file.trim_start_matches("file: ").into())
}

/// Whether the system trusts no authority beside those in this file.
pub(crate) fn is_only_trust(file: &Path) -> bool {
    let ours: Vec<_> = CertificateDer::pem_file_iter(file).into_iter().flatten().flatten().collect();
    rustls_native_certs::load_native_certs().certs.iter().all(|authority| ours.contains(authority))
}
