//! The NATS JetStream sink. A message's topic is its subject.

mod read;

use std::{
    error::Error as _,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_nats::{
    ConnectOptions, ServerAddr,
    connection::State,
    jetstream::{
        self, Context, ErrorCode,
        context::{GetStreamByNameErrorKind, PublishError, PublishErrorKind},
        message::PublishMessage,
    },
};
use config::sink;
use futures::future::BoxFuture;
use percent_encoding::percent_decode_str;
use relay::sinks::{Envelope, Link, Sink, Subscription, Undelivered};

/// Well within the line that a server reads; it closes the connection on a longer one.
const SUBJECT_BYTES: usize = 1024;

struct Nats {
    /// Without their user names and passwords, since the client logs these addresses.
    servers: Vec<ServerAddr>,
    login: Login,
    ca_file: Option<PathBuf>,
    timeout: Duration,
    link: Link<Context>,
}

enum Login {
    None,
    Token(String),
    Password(String, String),
    Credentials(String),
}

pub fn open(settings: &sink::Nats, folder: &Path) -> Result<Arc<dyn Sink>, String> {
    let servers = settings.urls.iter().cloned().map(|mut url| {
        // These fail only on an address without a host.
        let _ = (url.set_username(""), url.set_password(None));
        ServerAddr::from_url(url).map_err(|error| format!("`nats`: {error}."))
    });
    let ca_file = settings.ca_file.as_ref().map(|file| folder.join(file));
    // The client reads it only when it connects, which is too late to tell of a mistake.
    ca_file.as_deref().map(config::read_authorities).transpose()?;
    let nats = Nats {
        servers: servers.collect::<Result<_, _>>()?,
        login: login(settings, folder)?,
        ca_file,
        timeout: settings.timeout,
        link: Link::new(|context| context.client().connection_state() == State::Connected, settings.timeout),
    };
    nats.options()?;
    Ok(Arc::new(nats))
}

fn login(settings: &sink::Nats, folder: &Path) -> Result<Login, String> {
    if let Some(file) = &settings.credentials_file {
        let bytes = config::read(&folder.join(file)).map_err(|error| error.to_string())?;
        return Ok(Login::Credentials(String::from_utf8_lossy(&bytes).into_owned()));
    }
    let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let named = settings.urls.iter().find(|url| !url.username().is_empty());
    Ok(named.map_or(Login::None, |url| match url.password() {
        Some(password) => Login::Password(decode(url.username()), decode(password)),
        None => Login::Token(decode(url.username())),
    }))
}

impl Sink for Nats {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        Box::pin(async move {
            check_subject(&envelope.topic)?;
            let context = self.link.connection(|| self.connect()).await?;
            match publish(&context, envelope).await {
                Ok(()) => Ok(()),
                Err(error) => Err(self.judge(error, &context, &envelope.topic).await),
            }
        })
    }

    fn subscribe<'a>(&'a self, topic: &'a str, group: &'a str) -> BoxFuture<'a, Result<Subscription, String>> {
        Box::pin(async move { read::subscribe(self.connect().await?, topic, group).await })
    }
}

impl Nats {
    fn options(&self) -> Result<ConnectOptions, String> {
        let options = match &self.login {
            Login::None => ConnectOptions::new(),
            Login::Token(token) => ConnectOptions::with_token(token.clone()),
            Login::Password(user, password) => ConnectOptions::with_user_and_password(user.clone(), password.clone()),
            Login::Credentials(text) => ConnectOptions::with_credentials(text)
                .map_err(|_| "`credentials_file` holds no JWT and seed.\nName a .creds file such as nsc writes.")?,
        };
        let options = match &self.ca_file {
            Some(file) => options.add_root_certificates(file.clone()).require_tls(true),
            None => options,
        };
        // One round of the servers, with time for each. After that the next message connects anew, and learns why not.
        let each = self.timeout.div_f64(self.servers.len() as f64);
        Ok(options
            .name("sagadesk")
            .ignore_discovered_servers()
            .max_reconnects(self.servers.len())
            .connection_timeout(each))
    }

    fn connect(&self) -> impl Future<Output = Result<Context, String>> + use<> {
        let (options, servers, timeout) = (self.options(), self.servers.clone(), self.timeout);
        async move {
            let mut context = jetstream::new(options?.connect(servers).await.map_err(|error| error.to_string())?);
            context.set_timeout(timeout);
            Ok(context)
        }
    }

    async fn judge(&self, error: PublishError, context: &Arc<Context>, subject: &str) -> Undelivered {
        match error.source().and_then(|cause| cause.downcast_ref::<jetstream::Error>()) {
            Some(answer) => return judge_answer(answer),
            None if error.kind() == PublishErrorKind::MaxAckPending => {
                return Undelivered::Busy(error.to_string(), None);
            }
            None if error.kind() == PublishErrorKind::MaxPayloadExceeded => {
                return Undelivered::Refused(error.to_string());
            }
            None => {}
        }
        // A subject that no stream takes gets the same silence as one whose stream is choosing a leader.
        match context.stream_by_subject(subject).await {
            Ok(stream) => Undelivered::Down(format!("the stream {stream} did not acknowledge")),
            Err(lookup) if lookup.kind() == GetStreamByNameErrorKind::NotFound => {
                Undelivered::Refused(format!("no stream takes the subject {subject:?}; add it to a stream's subjects"))
            }
            Err(_) if error.kind() == PublishErrorKind::StreamNotFound => {
                Undelivered::Down("JetStream does not answer; see that the server and the account have it on".into())
            }
            Err(_) => {
                self.link.abandon(context);
                Undelivered::Down(error.to_string())
            }
        }
    }
}

/// JetStream gives the status 400 to a full account and a sealed stream too, so only its error codes tell.
fn judge_answer(answer: &jetstream::Error) -> Undelivered {
    let cause = answer.to_string();
    match answer.error_code() {
        ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM | ErrorCode::STREAM_HEADER_EXCEEDS_MAXIMUM => {
            Undelivered::Refused(cause)
        }
        ErrorCode::ACCOUNT_RESOURCES_EXCEEDED | ErrorCode::INSUFFICIENT_RESOURCES | ErrorCode::STREAM_STORE_FAILED => {
            Undelivered::Busy(cause, None)
        }
        _ if answer.code() == 429 => Undelivered::Busy(cause, None),
        _ => Undelivered::Down(cause),
    }
}

async fn publish(context: &Context, envelope: &Envelope) -> Result<(), PublishError> {
    let message = PublishMessage::build()
        .payload(envelope.payload.as_str().to_owned().into())
        .message_id(envelope.id_with_source())
        .header("ce-datacontenttype", Envelope::CONTENT_TYPE);
    let message = envelope
        .encoded_headers()
        .fold(message, |message, (name, value)| message.header(async_nats::HeaderName::from_static(name), value));
    context.send_publish(envelope.topic.clone(), message).await?.await.map(drop)
}

fn check_subject(topic: &str) -> Result<(), Undelivered> {
    let is_word = |word: &str| !matches!(word, "" | "*" | ">") && !word.contains(|c: char| c == ' ' || c.is_control());
    let cause = if topic.len() > SUBJECT_BYTES {
        "the topic is over 1,024 bytes, too long for a NATS subject"
    } else if !topic.split('.').all(is_word) {
        "the topic is not a NATS subject, which is words joined by dots, with no space or wildcard"
    } else if topic.starts_with('$') || topic.starts_with("_INBOX.") {
        // Publishing to `$JS.API.STREAM.DELETE.orders` would delete that stream.
        "the topic begins with $ or _INBOX, which NATS keeps for itself"
    } else {
        return Ok(());
    };
    Err(Undelivered::Refused(cause.into()))
}
