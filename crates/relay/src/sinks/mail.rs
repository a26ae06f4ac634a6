//! E-mail over SMTP, as plain text.

use std::{path::Path, str::FromStr, sync::Arc, time::Duration};

use config::{read_authorities, sink};
use futures::future::BoxFuture;
use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, Mailboxes, header::ContentType},
    transport::smtp::{
        self,
        authentication::Credentials,
        client::{Certificate, CertificateStore, Tls, TlsParameters},
    },
};
use model::{text::clip, time::Span};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};

use super::{Sink, Undelivered, envelope::Envelope};

const SUBJECT_CHARACTERS: usize = 150;

struct Mail {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
    to: Vec<Mailbox>,
    timeout: Duration,
}

pub fn open(settings: &sink::Mail, folder: &Path) -> Result<Arc<dyn Sink>, String> {
    let sink::Mail { url, from, to, timeout, .. } = settings;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let has_login = !url.username().is_empty();
    // A password is never sent in the clear.
    let (tls, port) = match (url.scheme(), has_login || settings.ca_file.is_some()) {
        ("smtps", _) => (Tls::Wrapper(trust(settings, host, folder)?), smtp::SUBMISSIONS_PORT),
        (_, true) => (Tls::Required(trust(settings, host, folder)?), smtp::SUBMISSION_PORT),
        (_, false) => (Tls::None, smtp::SMTP_PORT),
    };
    let mut server =
        AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host).tls(tls).port(url.port().unwrap_or(port));
    if has_login {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        server =
            server.credentials(Credentials::new(decoded(url.username()), decoded(url.password().unwrap_or_default())));
    }
    let to: Vec<Mailboxes> = to.iter().map(|list| address(list)).collect::<Result<_, _>>()?;
    let to = to.into_iter().flatten().collect();
    Ok(Arc::new(Mail { transport: server.build(), from: address(from)?, to, timeout: *timeout }))
}

fn trust(settings: &sink::Mail, host: &str, folder: &Path) -> Result<TlsParameters, String> {
    let mut parameters = TlsParameters::builder(host.to_owned());
    if let Some(file) = &settings.ca_file {
        let authorities = Certificate::from_pem(read_authorities(&folder.join(file))?.as_bytes());
        let authorities = authorities.map_err(|error| error.to_string())?;
        parameters = parameters.certificate_store(CertificateStore::None).add_root_certificate(authorities);
    }
    parameters.build().map_err(|error| error.to_string())
}

fn address<T: FromStr>(address: &str) -> Result<T, String> {
    let remedy = "Write one such as desk@example.com, or \"Desk <desk@example.com>\".";
    address.trim().parse().map_err(|_| format!("{address:?} is no e-mail address.\n{remedy}"))
}

impl Sink for Mail {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        Box::pin(async {
            let message = self.message(envelope).map_err(|error| Undelivered::Refused(error.to_string()))?;
            match tokio::time::timeout(self.timeout, self.transport.send(message)).await {
                Ok(sent) => sent.map(drop).map_err(undelivered),
                Err(_) => Err(Undelivered::Down(format!("no reply within {}", Span::from(self.timeout)))),
            }
        })
    }
}

impl Mail {
    fn message(&self, envelope: &Envelope) -> Result<Message, lettre::error::Error> {
        let text = envelope.sentence();
        let subject = clip(&text.lines().next().unwrap_or_default().replace(char::is_control, " "), SUBJECT_CHARACTERS);
        // The same at every delivery, so that a mail program can drop a repeat.
        let id: String =
            Sha256::digest(envelope.id_with_source()).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
        let head = Message::builder().from(self.from.clone()).subject(subject).header(ContentType::TEXT_PLAIN);
        let head = head.message_id(Some(format!("<{id}@{}>", self.from.email.domain())));
        let link = envelope.link().map(|url| format!("\n\n{url}")).unwrap_or_default();
        self.to.iter().fold(head, |head, to| head.to(to.clone())).body(format!("{text}{link}\n"))
    }
}

/// Every message has the same sender and recipients, so only a refusal of its size or content is about this one.
fn undelivered(error: smtp::Error) -> Undelivered {
    match error.status().map(u16::from) {
        Some(552) => Undelivered::Refused(error.to_string()),
        Some(554) => Undelivered::Failed(error.to_string()),
        _ => Undelivered::Down(error.to_string()),
    }
}
