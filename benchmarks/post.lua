-- For wrk: post the file, with the media type and any key or token, that are named after `--`.
-- It ends with a line of figures.

function init(arguments)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = arguments[2]
  wrk.headers["Authorization"] = arguments[3] and "Bearer " .. arguments[3]
  wrk.body = io.open(arguments[1], "rb"):read("*a")
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e6, failures)
end
