//! A scene for browsers, with a thousand dots that circle. The JavaScript package's tests play it.
//!
//! Usage: `cargo run -p tickwire-net --features web --example swarm [WEB_ADDRESS [DOTS]]`. It takes
//! pages from any site. Each client gets a `Pad`, on which it can try every kind of call and value.

use std::error::Error;
use std::time::Duration;

use scene_sync::dynamic::Data;
use scene_sync::{ALPN, ClientId, Instant, Server, ServerConfig, ServerEvent, Spawn};
use tickwire_net::web::WebConfig;
use tickwire_net::{Driver, quic};

const SCHEMA: &str = "scene(
    kinds(
        Dot:kind(server, goes, properties(position:stream(server, array(2, range(-100, 100, 0.01)))), rpcs()),
        Pad:kind(server, goes,
            properties(name:spawn(server, string), count:change(owner, u8), double:change(server, u16)),
            rpcs(
                Echo:reliable(owner, server, EVERYTHING, EVERYTHING),
                Wave:reliable(owner, everyone, tuple()),
                Shout:unreliable(owner, everyone, string),
                Ask:reliable(server, owner, u8, string))),
        Flag:kind(anyone, goes, properties(text:spawn(server, string), size:change(owner, u8)=0x07), rpcs())),
    messages(Chat:tuple(string), AskMe:tuple(entity, u8)))";

const EVERYTHING: &str = "struct(
    flag:bool, small:i8, wide:u32, huge:u64, low:i64, float:f64, text:string, who:client, what:entity,
    maybe:option(u8), pairs:list(tuple(string, array(2, f32))), turn:angle(8), pose:quaternion(10),
    moods:list(enum(Calm:tuple(), Chasing:tuple(u8), At:struct(x:i16))))";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let web = arguments.next().unwrap_or("127.0.0.1:8080".into()).parse()?;
    let count: u16 = arguments.next().map_or(Ok(1000), |text| text.parse())?;

    let schema = SCHEMA.replace("EVERYTHING", EVERYTHING).parse()?;
    let mut server = Server::new(schema, ServerConfig::v2());
    let dot = |_| server.spawn(Spawn::named("Dot", [("position", [0.0, 0.0].into())]));
    let dots = (0..count).map(dot).collect::<Result<Vec<_>, _>>()?;

    let config = quic::ServerConfig::new(ALPN, &quic::Identity::self_signed()?)?;
    let mut driver = Driver::listen_quic("127.0.0.1:0", config, server).await?;
    println!("web on {}", driver.listen_web(web, WebConfig::default().allow_origin("*")?)?);

    let mut steps = tokio::time::interval(Duration::from_secs(1) / 30);
    steps.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            Some(event) = driver.next_event() => {
                let now = driver.now();
                if let Err(error) = answer(driver.node_mut(), now, event) {
                    eprintln!("{error}");
                }
            }
            _ = steps.tick() => {
                let now = driver.now();
                driver.node_mut().step(now);
                for (number, &dot) in (0..count).zip(&dots) {
                    let (y, x) = ((now - Instant::ZERO).as_secs_f64() + f64::from(number)).sin_cos();
                    driver.node_mut().set_by_name(dot, "position", [50.0 * x, 50.0 * y])?;
                }
            }
        }
    }
}

fn answer(server: &mut Server, now: Instant, event: ServerEvent) -> Result<(), Box<dyn Error>> {
    match event {
        ServerEvent::Hello { client, credentials } => {
            server.accept(client)?;
            let name = String::from_utf8_lossy(&credentials);
            let values = [("name", (*name).into()), ("count", 0.into()), ("double", 0.into())];
            server.spawn(Spawn::named("Pad", values).owner(client))?;
            server.send_by_name(client, "Chat", chat("welcome"))?;
        }
        // A flag of no size falls off its pad.
        ServerEvent::Changed { change, .. }
            if change.property().name() == "size" && change.data() == Some(Data::Integer(0)) =>
        {
            server.set_parent(change.entity(), None)?;
        }
        ServerEvent::Changed { change, .. } => {
            if let ("count", Some(Data::Integer(count))) = (change.property().name(), change.data())
            {
                server.set_by_name(change.entity(), "double", Data::Integer(2 * count))?;
            }
        }
        ServerEvent::Call(call) if call.rpc().name() == "Echo" => {
            server.reply_data(&call, call.data().ok_or("it is too large"))?;
        }
        ServerEvent::Message { client, message } => match message.data() {
            Some(Data::List(parts)) if message.definition().name() == "AskMe" => {
                let [Data::Entity(pad), question] = &parts[..] else { return Ok(()) };
                server.request_by_name(
                    now,
                    *pad,
                    "Ask",
                    question.clone(),
                    Duration::from_secs(60),
                )?;
            }
            Some(text) => server.send_by_name(client, "Chat", text)?,
            None => {}
        },
        // What a client has answered goes out as chat.
        ServerEvent::Reply(reply) => {
            let text = format!("{:?}", reply.data());
            for client in server.clients().collect::<Vec<ClientId>>() {
                server.send_by_name(client, "Chat", chat(&text))?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn chat(text: &str) -> Data {
    Data::List(vec![text.into()])
}
