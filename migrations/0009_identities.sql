-- Who the user is to an OpenID Connect provider: its issuer and subject.
alter table users add identity text unique;
