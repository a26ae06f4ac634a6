-- gruelbox transaction-outbox, whose names are not quoted.
create table TXNO_OUTBOX (
    id varchar(36) primary key, invocation text, nextAttemptTime timestamp, attempts int, blocked [[boolean||varchar(250)]], version int,
    uniqueRequestId text, processed boolean, topic text default '*', seq bigint);
create table TXNO_SEQUENCE (topic text, seq bigint);
insert into TXNO_OUTBOX (id, invocation, attempts, blocked, processed) values
    ('e1', '{}', 0, false, true), ('e2', '{}', 5, true, false), ('e3', '{}', 2, false, false), ('e4', '{}', 0, false, false);
