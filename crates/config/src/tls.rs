//! TLS for the connections that sagadesk makes.

use std::path::Path;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};

use crate::{read, read_authorities};

/// The files that a TLS connection is made with, relative to `folder`.
pub struct TlsFiles<'a> {
    pub folder: &'a Path,
    /// The system's authorities by default.
    pub ca_file: Option<&'a Path>,
    /// A client certificate and its key, in one file or two.
    pub identity: Vec<&'a Path>,
}

impl TlsFiles<'_> {
    /// The settings of a client. `is_tls` is false for one that will only speak plain HTTP.
    pub fn settings(&self, is_tls: bool) -> Result<rustls::ClientConfig, String> {
        use rustls_platform_verifier::BuilderVerifierExt;
        let builder =
            rustls::ClientConfig::builder_with_provider(crypto().into()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?;
        let mut roots = rustls::RootCertStore::empty();
        if let Some(file) = self.ca_file {
            let pem = read_authorities(&self.folder.join(file))?;
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        }
        // The system's certificates are loaded only where they are needed, since a machine may have none.
        let builder = match is_tls && self.ca_file.is_none() {
            true => builder.with_platform_verifier().map_err(|error| error.to_string())?,
            false => builder.with_root_certificates(roots),
        };
        if self.identity.is_empty() {
            return Ok(builder.with_no_client_auth());
        }
        let read_pem = |file: &&Path| read(&self.folder.join(file)).map_err(|error| error.to_string());
        let pem = self.identity.iter().map(read_pem).collect::<Result<Vec<_>, _>>()?.join(&b'\n');
        let with_key =
            |key| builder.with_client_auth_cert(CertificateDer::pem_slice_iter(&pem).flatten().collect(), key).ok();
        PrivateKeyDer::from_pem_slice(&pem)
            .ok()
            .and_then(with_key)
            .ok_or("`cert_file` and `key_file` must hold a PEM certificate and its key.".into())
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds minutes faster than aws-lc")]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A build may hold two of rustls's providers, and then no library's TLS client works until one is chosen.
pub fn choose_crypto() {
    // Fails only if a provider is already chosen.
    let _ = crypto().install_default();
}
