//! The order in which a request is checked, and the limit on its body, seen from a bare socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use super::machine;
use crate::support::{PATIENCE, TestHub, World};

const LIMIT: usize = 65_536;
const TOO_LARGE: &str = r#"413 {"error":"request body too large"}"#;
const NO_SUCH_ROUTE: &str = r#"404 {"error":"no such route"}"#;

struct Socket(BufReader<TcpStream>);

impl Socket {
    /// Sends the head of a request, and none of its body.
    fn open(hub: &TestHub, request: &str, credential: &str, framing: &str) -> Self {
        let stream = TcpStream::connect(&hub.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut socket = Self(BufReader::new(stream));
        socket.send(format!(
            "{request} HTTP/1.1\r\nHost: hub\r\nAuthorization: {credential}\r\n{framing}\r\n\r\n"
        ));
        socket
    }

    fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    fn send_chunk(&mut self, chunk: &str) {
        self.send(format!("{:x}\r\n{chunk}\r\n", chunk.len()));
    }

    /// `<status> <body>`
    fn answer(&mut self) -> String {
        let head: Vec<String> =
            (&mut self.0).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = String::new();
        (&mut self.0).take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
        format!("{} {body}", head[0].split(' ').nth(1).unwrap())
    }

    fn assert_closed(mut self) {
        let reset = |error: std::io::Error| error.kind() == std::io::ErrorKind::ConnectionReset;
        assert!(self.0.read(&mut [0]).map_or_else(reset, |read| read == 0));
    }
}

/// A request to set the priority, padded with spaces.
fn body_of(priority: &str, length: usize) -> String {
    let json = format!(r#"{{"priority": "{priority}"}}"#);
    " ".repeat(length - json.len()) + &json
}

#[test]
fn credential_path_and_method_are_checked_in_that_order_before_any_body_arrives() {
    let world = World::new();
    let hub = world.hub();
    let (token, action) = (hub.bearer(), "/v1/repos/app/items/PL0001-x/pause");
    let requests = [
        (format!("POST {action}"), "Bearer wrong", "401 {}"),
        ("POST /v1/nothing".into(), "Bearer wrong", "401 {}"),
        ("POST /v1/version".into(), "Bearer wrong", "401 {}"),
        ("POST /v1/nothing".into(), &token, NO_SUCH_ROUTE),
        ("GET /v1/version/".into(), &token, NO_SUCH_ROUTE),
        ("GET /v2/version".into(), &token, NO_SUCH_ROUTE),
        ("POST /v1/version".into(), &token, "405 "),
        ("POST /v1/events".into(), &token, "405 "),
        (format!("PUT {action}"), &token, "405 "),
        ("GET /v1/repos".into(), &token, "200 []"),
        (format!("POST {action}"), &token, TOO_LARGE),
    ];
    for (request, credential, expected) in requests {
        let answer = Socket::open(&hub, &request, credential, "Content-Length: 9999999999").answer();
        assert!(answer.starts_with(expected), "{request}: {answer}");
    }
}

#[test]
fn a_body_may_be_64_kib_and_not_a_byte_more_whether_declared_or_chunked() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("plan");
    let hub = world.hub();
    let open = |framing: &str| {
        Socket::open(&hub, &format!("POST {}/priority", project.url(&plan)), &hub.bearer(), framing)
    };
    let declared = |body: String| {
        let mut socket = open(&format!("Content-Length: {}", body.len()));
        socket.send(body);
        socket
    };
    let chunked = |body: String| {
        let (mut socket, (first, second)) = (open("Transfer-Encoding: chunked"), body.split_at(LIMIT / 2));
        [first, second, ""].into_iter().for_each(|chunk| socket.send_chunk(chunk));
        socket
    };

    for (send, priority) in [(&declared as &dyn Fn(String) -> Socket, "P1"), (&chunked, "P2")] {
        assert!(send(body_of(priority, LIMIT)).answer().starts_with("200 "));
        let mut refused = send(body_of("P5", LIMIT + 1));
        assert_eq!(refused.answer(), TOO_LARGE);
        refused.assert_closed();
        assert_eq!(project.show(&plan)["priority"], priority);
    }
}

#[test]
fn a_client_that_is_still_sending_gets_its_answer_and_is_then_cut_off() {
    let world = World::new();
    let hub = world.hub();
    let open =
        |framing| Socket::open(&hub, "POST /v1/repos/app/items/PL0001-x/pause", &hub.bearer(), framing);

    let mut stalled = open("Content-Length: 900000");
    stalled.send([b' '; 100_000]);
    assert_eq!(stalled.answer(), TOO_LARGE);
    stalled.assert_closed();

    let mut endless = open("Transfer-Encoding: chunked");
    endless.send_chunk(&" ".repeat(LIMIT + 1));
    assert_eq!(endless.answer(), TOO_LARGE);
    // More than the hub drains and the sockets' buffers hold.
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    assert!((0..64).any(|_| endless.0.get_mut().write_all(chunk.as_bytes()).is_err()));
}

#[test]
fn a_request_whose_body_never_ends_does_not_act_and_delays_nobody() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("plan");
    let hub = world.hub();
    let request = format!("POST {}/cancel", project.url(&plan));
    let mut socket = Socket::open(&hub, &request, &hub.bearer(), "Content-Length: 3");
    socket.send("{}");
    assert_eq!(hub.get("/v1/version").status, 200);

    socket.0.get_ref().shutdown(std::net::Shutdown::Write).unwrap();
    socket.0.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(project.show(&plan)["status"], "draft");
}
