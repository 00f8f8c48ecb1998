BEGIN TRANSACTION;
CREATE TABLE events (
    monitor TEXT NOT NULL,
    time INSTANT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL
);
INSERT INTO "events" VALUES('loans','2024-03-02T12:00:00+00:00','baseline','Prepared the baseline (1,500 rows).');
CREATE TABLE incidents (
    id TEXT PRIMARY KEY,
    monitor TEXT NOT NULL,
    segment TEXT NOT NULL,
    alert TEXT NOT NULL,
    opened INSTANT NOT NULL,
    closed INSTANT,
    summary TEXT NOT NULL,
    nats REAL,
    covered_by TEXT
);
INSERT INTO "incidents" VALUES('249ecbb03119d522','loans','','concept_spike','2024-03-01T00:00:00+00:00',NULL,'Concept shift of 0.24 nats. Shifts matter from 0.01.',2.42642810500095784664e-01,NULL);
CREATE TABLE monitors (
    monitor TEXT PRIMARY KEY,
    progress TEXT NOT NULL  -- JSON
);
INSERT INTO "monitors" VALUES('loans','{"settings":"f027e33acb44cb51f52d4f2bf9029629","baseline":"559b4a7274-66f428f808-0c19b641d9","settled":"2024-03-01T00:00:00Z","unreviewed":null,"backfilled":true,"rebaseline":0,"stamp":"98d154f6873dbc565c96a42ccb5f4a3c","idle_until":"2024-03-03T06:00:00Z","behind_since":"2024-03-03T06:00:00Z","silent_since":null,"failing":{},"failures":0,"last_success":"2024-03-02T12:00:00Z"}');
CREATE TABLE notices (
    channel TEXT NOT NULL,
    incident TEXT NOT NULL REFERENCES incidents (id),
    fired INTEGER NOT NULL DEFAULT 0,
    queued REAL NOT NULL,
    PRIMARY KEY (incident, channel)
);
INSERT INTO "notices" VALUES('webhook-c6867171','249ecbb03119d522',0,1.79889753185156822199e+09);
CREATE TABLE rebaselines (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor TEXT NOT NULL,
    start INSTANT NOT NULL,
    change_began INSTANT NOT NULL
);
CREATE TABLE uploads (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor TEXT NOT NULL,
    start TEXT NOT NULL,  -- '' for the monitor's history page alone
    queued REAL NOT NULL,
    UNIQUE (monitor, start)
);
INSERT INTO "uploads" VALUES(1,'loans','2024-03-01T00:00:00+00:00',1.79889753175180411338e+09);
INSERT INTO "uploads" VALUES(3,'loans','',1.79889753175193929666e+09);
CREATE TABLE windows (
    monitor TEXT NOT NULL,
    segment TEXT NOT NULL,
    start INSTANT NOT NULL,
    stop INSTANT NOT NULL,
    baseline TEXT NOT NULL,
    digest TEXT NOT NULL,  -- '' once a rebaseline has asked for a new check
    mature INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    looks INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    labelled INTEGER NOT NULL,
    has_covariate INTEGER NOT NULL,
    has_concept INTEGER NOT NULL,
    link TEXT,  -- to the MLflow run
    result TEXT NOT NULL,  -- JSON
    PRIMARY KEY (monitor, segment, start)
);
INSERT INTO "windows" VALUES('loans','','2024-03-01T00:00:00+00:00','2024-03-02T00:00:00+00:00','559b4a7274-66f428f808-0c19b641d9','21757f3dbe376c15ebaa8f1989c192e8',1,1,1,300,300,1,1,NULL,'{"verdict": "concept_shift", "rows": {"baseline": 1500, "window": 300, "labelled": 300, "sampled": null}, "covariate": {"status": "ok", "value": 0.004133285547140986, "low": 0.0, "high": 0.06826949476470913, "p_value": 0.17197009226093088, "detected": false, "lower_bound": false}, "concept": {"status": "ok", "value": 0.24264281050009578, "low": 0.16029622633837204, "high": 0.39535837926714495, "p_value": 1.273767681314867e-24, "detected": true, "lower_bound": false}, "total": {"status": "ok", "value": 0.24677609604723677, "low": 0.1643258445466012, "high": 0.4124127413786458, "p_value": 2.547535362629734e-24, "detected": true, "lower_bound": false}, "label": {"status": "ok", "value": 0.16005709360208276, "low": 0.09213510511898466, "high": 0.23197908208518087, "p_value": 2.4734627610131327e-19, "detected": true, "lower_bound": false}, "features_given_label": {"status": "ok", "value": 0.08671900244515401, "low": 0.0, "high": 0.2657410535900928, "p_value": 3.0498001292716396e-06, "detected": true, "lower_bound": false}, "ess": {"status": "ok", "value": 0.9962602780908411, "rows": 1494.3904171362615, "renyi2": 0.0037467321521683964, "low": 0.9794203014297239, "high": 1.0, "upper_bound": false, "relevant": 0.9962602780908411}, "drivers": {"covariate": [{"feature": "debt", "nats": 0.004133285547140986}], "concept": [{"feature": "(all rows)", "nats": 0.24264281050009578}], "regions": []}, "performance": {}, "notes": [], "advice": [{"action": "recalibrate", "message": "Recalibrate on recent labels: the label moved about alike on all rows."}], "target": {"column": "defaulted", "task": "binary", "positive": "1", "classes": ["0", "1"]}, "concept_detail": {"measured_share": 1.0, "smallest_detectable": 0.032919128974814686, "matters_from": 0.01, "wobble": 0.0, "least": null, "evidence": {"effect": [1.566005142401171, -0.313872761072179, -0.21790979295099022, 0.13421430597110032, -0.15368127043708188, 0.15368127043708188, 0.6782222894623532, 0.6497768124922811, 0.02680401214167032, -0.02680401214167032, 0.7143804752270172, 0.052645090672802285, -0.052645090672802285, 1.5706728480345835, -1.5706728480345835, 1.5706728480345835], "window_variance": [0.018478557726093425, 0.029321502983956072, 0.024749104364110795, 0.02602961328310772, 0.01849876449252434, 0.01849876449252434, 0.009810183742388295, 0.03849394813865182, 0.02465278896089715, 0.02465278896089715, 0.01199032324978616, 0.026379843769348234, 0.026379843769348234, 0.018441708856772696, 0.018441708856772696, 0.018441708856772696], "baseline_variance": [0.003692704524944109, 0.00588600508016945, 0.0050736215268181156, 0.0066170280855082685, 0.003702768669772715, 0.003702768669772715, 0.0018856265593788716, 0.010943479150724625, 0.005033774734035713, 0.005033774734035713, 0.0037994142218850903, 0.0068285722923405335, 0.0068285722923405335, 0.0036973321290707985, 0.0036973321290707985, 0.0036973321290707985], "information": [0.19016651809215546, 0.11637845635414124, 0.148612380027771, 0.12559539079666138, 0.18995115160942078, 0.18995115160942078, 0.38033437728881836, 0.10170204937458038, 0.14924007654190063, 0.14924007654190063, 0.2529294788837433, 0.12391512095928192, 0.12391512095928192, 0.19053107500076294, 0.19053107500076294, 0.19053107500076294], "degrees_of_freedom": 1798.0}}, "provisional": false, "label_rate": {"baseline": 0.4146666666666667, "counterfactual": 0.3955439827904131, "factual": 0.6966666666666667}, "top_features": [], "columns": [{"column": "defaulted", "role": "label", "kind": "categorical", "bins": ["0", "1"], "baseline": [0.585333, 0.414667], "window": [0.303333, 0.696667], "missing_baseline": 0.0, "missing_window": 0.0, "psi": 0.33168311146897933, "jensen_shannon": 0.24276225763442863, "ks": null, "q_value": 1.502050653024444e-18, "shifted": true, "unseen": 0.0, "out_of_range": null}, {"column": "debt", "role": "feature", "kind": "numeric", "bins": ["\u2264 -1.2", "-1.2 to -0.8", "-0.8 to -0.5", "-0.5 to -0.3", "-0.3 to 0", "0 to 0.3", "0.3 to 0.6", "0.6 to 0.9", "0.9 to 1.3", "> 1.3"], "baseline": [0.109333, 0.107333, 0.094, 0.072667, 0.114, 0.101333, 0.116, 0.092, 0.092667, 0.100667], "window": [0.153333, 0.083333, 0.086667, 0.103333, 0.12, 0.106667, 0.093333, 0.1, 0.073333, 0.08], "missing_baseline": 0.0, "missing_window": 0.0, "psi": 0.04779746191216574, "jensen_shannon": 0.09267394858351452, "ks": 0.06533333333333335, "q_value": 0.7841528414594432, "shifted": false, "unseen": null, "out_of_range": 0.0033333333333333335}, {"column": "income", "role": "feature", "kind": "numeric", "bins": ["\u2264 -1.3", "-1.3 to -0.9", "-0.9 to -0.6", "-0.6 to -0.3", "-0.3 to 0", "0 to 0.3", "0.3 to 0.5", "0.5 to 0.9", "0.9 to 1.4", "> 1.4"], "baseline": [0.096, 0.1, 0.086, 0.101333, 0.111333, 0.123333, 0.08, 0.107333, 0.098667, 0.096], "window": [0.083333, 0.076667, 0.076667, 0.126667, 0.113333, 0.146667, 0.08, 0.126667, 0.113333, 0.056667], "missing_baseline": 0.0, "missing_window": 0.0, "psi": 0.04476548870581355, "jensen_shannon": 0.08956862133725889, "ks": 0.057999999999999996, "q_value": 0.8494948370930396, "shifted": false, "unseen": null, "out_of_range": 0.0033333333333333335}, {"column": "region", "role": "feature", "kind": "categorical", "bins": ["north", "south"], "baseline": [0.507333, 0.492667], "window": [0.513333, 0.486667], "missing_baseline": 0.0, "missing_window": 0.0, "psi": 0.0001440632627508512, "jensen_shannon": 0.005097034738725802, "ks": null, "q_value": 0.8494948370930396, "shifted": false, "unseen": 0.0, "out_of_range": null}]}');
CREATE INDEX windows_by_time ON windows (monitor, start, segment);
CREATE INDEX windows_with_rows ON windows (monitor, segment, start) WHERE row_count > 0;
CREATE INDEX windows_with_covariate ON windows (monitor, segment, start) WHERE has_covariate;
CREATE INDEX windows_with_concept ON windows (monitor, segment, start) WHERE has_concept;
CREATE INDEX incidents_by_close ON incidents (monitor, closed);
CREATE INDEX incidents_by_alert ON incidents (monitor, alert);
CREATE INDEX events_by_time ON events (monitor, time);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('uploads',3);
COMMIT;
PRAGMA user_version = 1;
