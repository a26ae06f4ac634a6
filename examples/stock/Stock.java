import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** A service that takes goods from the shelf: at once as a withdrawal, or as a hold that is confirmed later. */
public final class Stock {
    private static final System.Logger LOG = System.getLogger("stock");
    private static final int MAX_BODY_BYTES = 4096;
    private static final String HOLD_KIND = "goods";
    private static final String LEFTOVERS = "GET /leftovers/";

    private static final List<String> SCHEMA = List.of(
            """
            create table if not exists shelf (
                sku      varchar(64) primary key,
                quantity int not null
            ) character set utf8mb4""",
            """
            create table if not exists withdrawals (
                call_key varbinary(255) primary key,
                order_id varchar(128) not null,
                sku      varchar(64) not null,
                quantity int not null,
                is_held  boolean not null
            ) character set utf8mb4""",
            "insert ignore into shelf values ('BOX', 1000), ('MUG', 1000), ('CARD', 1000)");

    /** So many of one article, for one order. */
    private record Line(String orderId, String sku, int quantity) {
        static Line read(ResultSet row) throws SQLException {
            return new Line(row.getString("order_id"), row.getString("sku"), row.getInt("quantity"));
        }

        /** The JDK has no JSON parser, so the database reads the body. */
        static Optional<Line> parse(Connection db, String json) throws SQLException {
            return Sagadesk.queryOne(db, Line::read, """
                    select * from (
                        select json_value(body, '$.order_id') as order_id, json_value(body, '$.sku') as sku,
                               json_value(body, '$.quantity') as quantity
                        from (select if(json_valid(?), ?, '{}') as body) request
                    ) line
                    where char_length(order_id) between 1 and 128 and sku regexp '^[A-Z0-9]{1,64}$'
                        and quantity regexp '^[1-9][0-9]{0,5}$'""", json, json);
        }

        static Line takenBy(Connection db, String callKey) throws SQLException {
            String find = "select * from withdrawals where call_key = ?";
            return Sagadesk.queryOne(db, Line::read, find, callKey).orElseThrow();
        }

        String toJson() {
            return "{\"sku\": \"%s\", \"quantity\": %s}".formatted(sku, quantity);
        }
    }

    private final Sagadesk.Database database;
    private final Sagadesk sagadesk;

    private Stock(Sagadesk.Database database) {
        this.database = database;
        this.sagadesk = new Sagadesk(database);
    }

    private Sagadesk.Reply route(Sagadesk.Call request) throws SQLException {
        if (request.target().startsWith(LEFTOVERS)) {
            return leftovers(request.target().substring(LEFTOVERS.length()));
        }
        return switch (request.target()) {
            case "POST /withdrawals" -> sagadesk.once(request, (db, call) -> take(db, call, false));
            case "POST /holds" -> sagadesk.hold(request, HOLD_KIND, (db, call) -> take(db, call, true));
            case "POST /holds/confirm" -> sagadesk.confirm(request, Stock::confirm);
            case "POST /returns" -> sagadesk.undo(request, Stock::undo);
            default -> refusal(404, "NotFound");
        };
    }

    private static Sagadesk.Reply take(Connection db, Sagadesk.Call call, boolean isHeld) throws SQLException {
        Optional<Line> parsed = Line.parse(db, call.body());
        if (parsed.isEmpty()) {
            return refusal(400, "BadLine");
        }
        Line line = parsed.get();
        String take = "update shelf set quantity = quantity - ? where sku = ? and quantity >= ?";
        if (Sagadesk.update(db, take, line.quantity, line.sku, line.quantity) == 0) {
            return refusal(409, "StockShortage");
        }
        Sagadesk.update(db, "insert into withdrawals values (?, ?, ?, ?, ?)",
                call.key(), line.orderId, line.sku, line.quantity, isHeld);
        Sagadesk.enqueue(db, isHeld ? "stock.held" : "stock.taken", line.orderId, line.toJson());
        return Sagadesk.Reply.json(201, line.toJson());
    }

    private static Sagadesk.Reply confirm(Connection db, Sagadesk.Call call) throws SQLException {
        Line line = Line.takenBy(db, call.forwardKey());
        Sagadesk.update(db, "update withdrawals set is_held = false where call_key = ?", call.forwardKey());
        Sagadesk.enqueue(db, "stock.taken", line.orderId, line.toJson());
        return Sagadesk.Reply.json(200, "{}");
    }

    private static Sagadesk.Reply undo(Connection db, Sagadesk.Call call) throws SQLException {
        putBack(db, call.forwardKey());
        return Sagadesk.Reply.json(200, "{}");
    }

    private static void putBack(Connection db, String callKey) throws SQLException {
        Line line = Line.takenBy(db, callKey);
        Sagadesk.update(db, "update shelf set quantity = quantity + ? where sku = ?", line.quantity, line.sku);
        Sagadesk.update(db, "delete from withdrawals where call_key = ?", callKey);
        Sagadesk.enqueue(db, "stock.returned", line.orderId, line.toJson());
    }

    /** What {@code sagadesk rehearse --verify} asks: 200 if the order has taken nothing. */
    private Sagadesk.Reply leftovers(String orderId) throws SQLException {
        try (Connection db = database.connect()) {
            String find = "select * from withdrawals where order_id = ?";
            Optional<Line> left = Sagadesk.queryOne(db, Line::read, find, orderId);
            return Sagadesk.Reply.json(left.isPresent() ? 409 : 200, left.map(Line::toJson).orElse("{}"));
        }
    }

    private static Sagadesk.Reply refusal(int status, String code) {
        return Sagadesk.Reply.json(status, "{\"code\": \"%s\"}".formatted(code));
    }

    private Sagadesk.Reply answer(HttpExchange exchange) throws IOException {
        byte[] body = exchange.getRequestBody().readNBytes(MAX_BODY_BYTES + 1);
        if (body.length > MAX_BODY_BYTES) {
            return refusal(400, "TooLarge");
        }
        String target = exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath();
        try {
            return route(Sagadesk.Call.of(target, exchange.getRequestHeaders()::getFirst, new String(body, UTF_8)));
        } catch (SQLException | RuntimeException failure) {
            LOG.log(Level.ERROR, target + " failed", failure);
            return Sagadesk.Reply.json(500, "{\"code\": \"Fault\"}");
        }
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            Sagadesk.Reply reply = answer(exchange);
            reply.headers().forEach(exchange.getResponseHeaders()::set);
            if (reply.body.length == 0) {
                exchange.sendResponseHeaders(reply.status, -1);
            } else {
                exchange.sendResponseHeaders(reply.status, reply.body.length);
                exchange.getResponseBody().write(reply.body);
            }
        }
    }

    private void sweep() {
        try {
            sagadesk.sweep(HOLD_KIND, Stock::putBack);
        } catch (SQLException | RuntimeException failure) {
            LOG.log(Level.ERROR, "The sweep failed, and will be tried again", failure);
        }
    }

    public static void main(String[] args) throws IOException, SQLException {
        String url = Objects.requireNonNull(System.getenv("JDBC_URL"), "Set JDBC_URL to the service's database.");
        // A new connection each time. Under load, take one from a pool instead.
        Stock stock = new Stock(() -> DriverManager.getConnection(url));
        try (Connection db = stock.database.connect()) {
            for (String statement : SCHEMA) {
                Sagadesk.update(db, statement);
            }
        }

        int port = Integer.parseInt(System.getenv().getOrDefault("PORT", "9003"));
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
        server.createContext("/", stock::serve);
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.start();
        Executors.newSingleThreadScheduledExecutor().scheduleWithFixedDelay(stock::sweep, 0, 1, TimeUnit.SECONDS);
        System.out.println("Keeping stock on http://127.0.0.1:" + server.getAddress().getPort());
    }
}
