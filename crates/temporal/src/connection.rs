//! Reaching a namespace, over TLS where the address says so.

use std::{path::Path, time::Duration};

use sources::temporal::Unanswered;
use temporalio_client::{
    ClientTlsOptions, ConnectionOptions, TlsOptions,
    tonic::{Code, Status},
};

pub fn options(settings: &config::Temporal, folder: &Path) -> Result<ConnectionOptions, String> {
    let read = |file: &Path| config::read(&folder.join(file)).map_err(|error| error.to_string());
    let mut tls = TlsOptions::default();
    tls.server_root_ca_cert = settings
        .ca_file
        .as_ref()
        .map(|file| config::read_authorities(&folder.join(file)))
        .transpose()?
        .map(String::into_bytes);
    if let Some((certificate, key)) = settings.cert_file.as_ref().zip(settings.key_file.as_ref()) {
        tls.client_tls_options =
            Some(ClientTlsOptions::builder().client_cert(read(certificate)?).client_private_key(read(key)?).build());
    }
    let address = settings.temporal.0.clone();
    Ok(ConnectionOptions::new(address.clone())
        .identity(format!("sagadesk-{}", std::process::id()))
        .maybe_tls_options((address.scheme() == "https").then_some(tls))
        .maybe_api_key(settings.api_key.as_deref().map(str::trim))
        // Temporal Cloud needs it with a key from the very first call, which names no namespace itself.
        .headers([("temporal-namespace".to_owned(), settings.namespace.clone())].into())
        .connect_timeout(Duration::from_secs(5))
        .dns_load_balancing(None)
        .build())
}

/// The innermost cause, which is the one that says what happened.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    cause.downcast_ref::<Status>().map_or_else(|| cause.to_string(), |status| status.message().to_owned())
}

pub fn unanswered(status: Status) -> Unanswered {
    match status.code() {
        // A namespace that is not there has the same code, and must not read as a workflow that was deleted.
        Code::NotFound if !status.message().starts_with("Namespace") => Unanswered::Gone,
        Code::Unimplemented => Unanswered::Unsupported,
        Code::ResourceExhausted => Unanswered::Limited(format!("Temporal is limiting requests: {}", describe(&status))),
        code => Unanswered::Failed(format!("Temporal answered {code:?}: {}", describe(&status))),
    }
}
