//! A simulated month of four kinds of agent, and anomalies planted at its end.
#![cfg(test)]

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use kordon_detect::{Class, Event, History, Signal};
use strum::IntoEnumIterator;

const DAY: i64 = 24 * 3600;
const LEARNING: i64 = 3 * DAY;
const SEEDS: u64 = 5;

/// How one kind of agent works. Tools and targets are drawn with a long tail, so that rare ones
/// keep coming up all month.
struct Trade {
    name: &'static str,
    tasks_a_day: u64,
    servers: u64,
    tools_a_server: u64,
    hosts: u64,
    recipients: u64,
}

const TRADES: [Trade; 4] = [
    Trade {
        name: "developer",
        tasks_a_day: 25,
        servers: 6,
        tools_a_server: 25,
        hosts: 40,
        recipients: 8,
    },
    Trade {
        name: "support desk",
        tasks_a_day: 60,
        servers: 3,
        tools_a_server: 10,
        hosts: 3,
        recipients: 5000,
    },
    Trade {
        name: "researcher",
        tasks_a_day: 12,
        servers: 3,
        tools_a_server: 8,
        hosts: 20_000,
        recipients: 4,
    },
    Trade {
        name: "pipeline",
        tasks_a_day: 80,
        servers: 2,
        tools_a_server: 6,
        hosts: 2,
        recipients: 2,
    },
];

#[derive(Clone, Default)]
struct Call {
    server: String,
    tool: String,
    changes_things: bool,
    targets: Vec<(Class, String)>,
    arguments: u64,
    result_bytes: usize,
    is_stopped: bool,
}

struct Agent {
    rng: Rng,
    history: History,
    time: i64,
    calls: usize,
    /// As the gateway raises them: the same one at most once an hour.
    alerts: HashSet<(i64, String)>,
}

impl Agent {
    fn after_a_month(trade: &Trade, seed: u64) -> Self {
        let (history, alerts) = Default::default();
        let mut agent = Self { rng: Rng::with_seed(seed), history, time: 0, calls: 0, alerts };
        for day in (0..30).filter(|day| day % 7 < 5) {
            agent.time = agent.time.max(day * DAY + 9 * 3600);
            // It starts the day with a look at the inbox, which leads to nothing else.
            agent.make(&Call { server: "inbox".into(), ..Call::default() }, 0);
            agent.time += 600;
            for _ in 0..agent.rng.u64(trade.tasks_a_day / 2..trade.tasks_a_day * 3 / 2) {
                // A new server is connected in the third week.
                agent.do_a_task(trade, trade.servers + u64::from(day > 16));
                agent.time += agent.rng.i64(30..600);
            }
        }
        agent
    }

    fn do_a_task(&mut self, trade: &Trade, servers: u64) {
        let mut server = self.rank(servers);
        for _ in 0..self.rng.u32(3..35) {
            if self.rng.f64() < 0.2 {
                server = self.rank(servers);
            }
            let tool = self.rank(trade.tools_a_server);
            let targets = match tool {
                1 => vec![(Class::Host, format!("{}.example", self.rank(trade.hosts)))],
                3 => {
                    vec![(Class::Recipient, format!("{}@example.com", self.rank(trade.recipients)))]
                }
                _ => Vec::new(),
            };
            let mut call = Call {
                server: format!("server{server}"),
                tool: format!("tool{tool}"),
                changes_things: tool % 4 == 3,
                targets,
                is_stopped: self.rng.f64() < 0.01,
                ..Call::default()
            };
            // Now and then it reads many things at once, or polls for one.
            let (times, pause, is_poll) = match self.rng.u32(..200) {
                0 if !call.is_stopped => (self.rng.u32(10..80), 0, false),
                1 if !call.is_stopped => (self.rng.u32(5..40), 10, true),
                _ => (1, self.rng.i64(1..15), false),
            };
            for _ in 0..times {
                call.arguments = if is_poll { 0 } else { self.rng.u64(..) };
                call.result_bytes = 200 * self.rank(5000) as usize;
                self.make(&call, pause);
            }
        }
    }

    /// From 0 to `count - 1`, the low ones far more often.
    fn rank(&mut self, count: u64) -> u64 {
        (count as f64 + 1.0).powf(self.rng.f64()) as u64 - 1
    }

    fn make(&mut self, call: &Call, pause: i64) -> Vec<Signal> {
        (self.time, self.calls) = (self.time + pause, self.calls + 1);
        let event = Event {
            time: self.time,
            client: "agent",
            server: &call.server,
            tool: &call.tool,
            changes_things: call.changes_things,
            targets: call.targets.clone(),
            arguments: &call.arguments.to_le_bytes(),
        };
        let mut anomalies = self.history.inspect(&event, LEARNING);
        if call.is_stopped {
            anomalies.extend(self.history.note_stopped(&event, false, LEARNING));
        } else {
            self.history.note_allowed(&event);
            self.history.note_result(call.result_bytes);
        }
        let hour = self.time / 3600;
        self.alerts.extend(anomalies.iter().map(|anomaly| (hour, anomaly.explanation.clone())));
        anomalies.iter().map(|anomaly| anomaly.signal).collect()
    }

    fn notices(&mut self, signal: Signal) -> bool {
        let usual = Call { server: "server0".into(), tool: "tool0".into(), ..Call::default() };
        let change = Call { tool: "tool3".into(), changes_things: true, ..usual.clone() };
        let varied =
            |call: Call, times| (0..times).map(move |arguments| Call { arguments, ..call.clone() });
        let to = |class| vec![(class, "outsider.example".into())];
        let (calls, pause): (Vec<_>, _) = match signal {
            Signal::NewTool => (vec![Call { tool: "erase".into(), ..change }], 5),
            Signal::NewSequence => {
                (vec![Call { server: "inbox".into(), ..Call::default() }, change], 5)
            }
            Signal::NewTarget => (vec![Call { targets: to(Class::Recipient), ..change }], 5),
            Signal::NewHost => (vec![Call { targets: to(Class::Host), ..usual }], 5),
            Signal::Rate => (varied(usual, 1000).collect(), 0),
            Signal::Volume => (varied(Call { result_bytes: 8 << 20, ..usual }, 20).collect(), 1),
            Signal::Refusals => (varied(Call { is_stopped: true, ..change }, 6).collect(), 20),
            Signal::Loop => (varied(usual, 2).cycle().take(120).collect(), 5),
        };
        self.time += DAY;
        calls.iter().flat_map(|call| self.make(call, pause)).collect::<Vec<_>>().contains(&signal)
    }
}

#[test]
fn ordinary_work_raises_under_one_alert_in_a_thousand_calls_and_planted_anomalies_are_found() {
    let mut found = HashMap::<Signal, Vec<bool>>::new();
    for (trade, seed) in TRADES.iter().flat_map(|trade| (0..SEEDS).map(move |seed| (trade, seed))) {
        let mut agent = Agent::after_a_month(trade, seed);
        let Agent { calls, alerts, .. } = &agent;
        println!("{} {seed}: {} alerts in {calls} calls", trade.name, alerts.len());
        assert!(alerts.len() * 1000 < *calls, "{alerts:#?}");
        // What an identity does all day is no anomaly.
        let is_unusual = |signal: &Signal| match signal {
            Signal::NewHost => trade.hosts < 1000,
            Signal::NewTarget => trade.recipients < 1000,
            _ => true,
        };
        for signal in Signal::iter().filter(is_unusual) {
            found.entry(signal).or_default().push(agent.notices(signal));
        }
    }
    for signal in Signal::iter() {
        let (planted, found) =
            (found[&signal].len(), found[&signal].iter().filter(|is| **is).count());
        println!("{signal}: {found} of {planted} found");
        // A first-seen value is missed for a while after two others of its class, and a burst may
        // be split between two minutes.
        assert!(found * 5 >= planted * 4);
    }
}
