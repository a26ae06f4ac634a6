import static java.nio.charset.StandardCharsets.UTF_8;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The receiver, the barrier, holds and the outbox, over the procedures that {@code sagadesk sql --mysql} creates.
 * Nothing here is about stock.
 */
final class Sagadesk {
    /** A request, with what sagadesk's headers say about it. A header that was not sent is null. */
    record Call(String target, String body, String key, String forwardKey, String workflow, String step, Long holdFor) {
        static Call of(String target, UnaryOperator<String> header, String body) {
            String seconds = header.apply("Sagadesk-Hold-For");
            Long holdFor = seconds != null && seconds.matches("\\d{1,10}") ? Long.valueOf(seconds) : null;
            return new Call(target, body, header.apply("Idempotency-Key"), header.apply("Sagadesk-Forward-Key"),
                    header.apply("Sagadesk-Workflow"), header.apply("Sagadesk-Step"), holdFor);
        }

        /** What a repeat must have in common with the first call. */
        private byte[] request() {
            return (target + "\n" + body).getBytes(UTF_8);
        }
    }

    /** A reply with a JSON body, or with none. */
    static final class Reply {
        // The JDK has no JSON parser. The only headers are this one and the procedures' own, with no escapes.
        private static final String JSON_HEADERS = "{\"content-type\": \"application/json\"}";
        private static final Pattern HEADER = Pattern.compile("\"([^\"]+)\"\\s*:\\s*\"([^\"]*)\"");

        final int status;
        final byte[] body;
        private final String headersAsJson;

        private Reply(int status, String headersAsJson, byte[] body) {
            this.status = status;
            this.headersAsJson = headersAsJson;
            this.body = body;
        }

        static Reply json(int status, String body) {
            return new Reply(status, JSON_HEADERS, body.getBytes(UTF_8));
        }

        Map<String, String> headers() {
            return HEADER.matcher(headersAsJson).results().collect(Collectors.toMap(h -> h.group(1), h -> h.group(2)));
        }

        private static Reply read(ResultSet row) throws SQLException {
            return new Reply(row.getInt("status"), row.getString("headers"), row.getBytes("body"));
        }
    }

    /** Where connections come from, such as {@code dataSource::getConnection}. */
    interface Database {
        Connection connect() throws SQLException;
    }

    interface Handler {
        Reply handle(Connection db, Call call) throws SQLException;
    }

    /** Gives back what the hold with this key held. */
    interface Release {
        void release(Connection db, String key) throws SQLException;
    }

    interface SqlFunction<T, R> {
        R apply(T value) throws SQLException;
    }

    private final Database database;

    Sagadesk(Database database) {
        this.database = database;
    }

    /** Runs the handler unless the call's key already has a reply. */
    Reply once(Call call, Handler handler) throws SQLException {
        return receive(call, handler, "sagadesk_claim", call.key, call.request(), call.workflow, call.step, null);
    }

    /** Runs the handler only while the forward call's effect stands, and shuts out a forward call that has not come. */
    Reply undo(Call call, Handler handler) throws SQLException {
        return receive(call, handler, "sagadesk_claim_undo",
                call.key, call.forwardKey, call.request(), call.workflow, call.step, null);
    }

    /** As {@link #once}, for an effect that lasts until a confirm, an undo or the sweep settles it. */
    Reply hold(Call call, String kind, Handler handler) throws SQLException {
        return once(call, (db, claimed) -> {
            update(db, "call sagadesk_hold(?, ?, ?)", claimed.key, kind, claimed.holdFor);
            return handler.handle(db, claimed);
        });
    }

    /** Runs the handler only while the hold stands. */
    Reply confirm(Call call, Handler handler) throws SQLException {
        return receive(call, handler, "sagadesk_claim_confirm",
                call.key, call.forwardKey, call.request(), call.workflow, call.step, null);
    }

    /** Releases each hold of this kind that has lapsed. Call it every few seconds. */
    void sweep(String kind, Release release) throws SQLException {
        boolean isFound = true;
        while (isFound) {
            isFound = transaction(db -> {
                Optional<String> key = queryOne(db, row -> row.getString("key"), "call sagadesk_take_lapsed(?)", kind);
                if (key.isPresent()) {
                    release.release(db, key.get());
                }
                return key.isPresent();
            });
        }
    }

    /** Adds a message that goes out if the handler's writes are kept, and returns its event id. */
    static String enqueue(Connection db, String topic, String key, String json) throws SQLException {
        return queryOne(db, row -> row.getString(1), "call sagadesk_enqueue(?, ?, ?)", topic, key, json).orElseThrow();
    }

    /** Runs a statement, and returns how many rows it found. */
    static int update(Connection db, String sql, Object... values) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            return bind(statement, values).executeUpdate();
        }
    }

    /** Runs a query, and reads its first row if it has one. */
    static <T> Optional<T> queryOne(Connection db, SqlFunction<ResultSet, T> read, String sql, Object... values)
            throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql);
                ResultSet rows = bind(statement, values).executeQuery()) {
            return rows.next() ? Optional.of(read.apply(rows)) : Optional.empty();
        }
    }

    private static PreparedStatement bind(PreparedStatement statement, Object... values) throws SQLException {
        for (int i = 0; i < values.length; i++) {
            statement.setObject(i + 1, values[i]);
        }
        return statement;
    }

    private Reply receive(Call call, Handler handler, String procedure, Object... values) throws SQLException {
        String claim = "call %s(%s)".formatted(procedure, String.join(", ", Collections.nCopies(values.length, "?")));
        return transaction(db -> {
            Optional<Reply> stored = queryOne(db, Reply::read, claim, values);
            if (stored.isPresent()) {
                return stored.get();
            }
            Savepoint claimed = db.setSavepoint();
            Reply reply = handler.handle(db, call);
            if (reply.status < 200 || reply.status > 299) {
                db.rollback(claimed);
            }
            return queryOne(db, Reply::read, "call sagadesk_complete(?, ?, ?, ?)",
                    call.key, reply.status, reply.headersAsJson, reply.body).orElseThrow();
        });
    }

    private <T> T transaction(SqlFunction<Connection, T> work) throws SQLException {
        try (Connection db = database.connect()) {
            db.setAutoCommit(false);
            try {
                T result = work.apply(db);
                db.commit();
                return result;
            } catch (Throwable failure) {
                // JDBC leaves open what closing does to a transaction, and MySQL would let half a call commit.
                try {
                    db.rollback();
                } catch (SQLException lost) {
                    failure.addSuppressed(lost);
                }
                throw failure;
            }
        }
    }
}
