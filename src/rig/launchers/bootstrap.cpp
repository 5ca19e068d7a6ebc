#include "rig/launchers/bootstrap.hpp"

#include <string_view>

#include "base/json.hpp"
#include "base/text.hpp"
#include "http/client.hpp"

namespace thermite::rig {
namespace {

constexpr long kProbeSeconds = 5;

// Needs $url, $certificate, $parent and the rig's flags as arguments. Only builtins see the token. Sandboxes
// may run as other users, so the folder can be entered, but not listed.
constexpr std::string_view kBootstrap = R"sh(
fail() {
  printf '%s\n' "$*" >&2
  exit 2
}
# A shell runs a trap only between commands, or while it waits.
run() {
  "$@" &
  child=$!
  [ -z "$stopped" ] || kill "$child"
  while wait "$child"; status=$?; kill -0 "$child" 2>/dev/null; do :; done
  child=
  [ -z "$stopped" ] || exit 143
  return "$status"
}

# Each saves the answer's body, and prints its HTTP status.
by_curl() {
  exec curl --disable --silent --show-error --globoff --connect-timeout 10 --speed-limit 1 --speed-time 300 \
    --config "$work/header" ${authority:+--cacert "$authority"} --output "$work/answer" \
    --write-out '%{http_code}' "$1"
}
by_wget() {
  wget --config="$work/header" --no-verbose --server-response --tries=1 --connect-timeout=10 \
    --read-timeout=300 --max-redirect=0 --content-on-error ${authority:+"--ca-certificate=$authority"} \
    --output-document="$work/answer" "$1" 2>"$work/said"
  ended=$?
  sed -n 's|^ *HTTP/[0-9.]* \([0-9]*\).*|\1|p' "$work/said"
  tail -n 1 "$work/said" >&2
  return "$ended"
}
by_python3() {
  exec python3 -I -c '
import http.client, ssl, sys, urllib.parse
url, work, authority = urllib.parse.urlsplit(sys.argv[1]), sys.argv[2], sys.argv[3]
if url.scheme == "https":
    context = ssl.create_default_context(cafile=authority or None)
    context.verify_flags |= 0x80000  # VERIFY_X509_PARTIAL_CHAIN, by a name only since Python 3.10.
    link = http.client.HTTPSConnection(url.netloc, timeout=300, context=context)
else:
    link = http.client.HTTPConnection(url.netloc, timeout=300)
link.request("GET", url.path, headers={"Authorization": "Bearer " + open(work + "/token").read()})
answer = link.getresponse()
with open(work + "/answer", "wb") as file:
    file.write(answer.read())
print(answer.status)' "$1" "$work" "$authority"
}
if command -v curl >/dev/null; then
  fetch=by_curl
elif wget --version >/dev/null 2>&1; then # BusyBox's takes a header only on its command line.
  fetch=by_wget
elif command -v python3 >/dev/null; then
  fetch=by_python3
else
  fail "the rig needs curl, GNU wget or python3 to fetch its program, and found none"
fi

work= child= stopped= authority=
trap '[ -z "$work" ] || { chmod -R u+rwX "$work"; rm -rf "$work"; } 2>/dev/null' EXIT
trap 'stopped=yes; [ -z "$child" ] || kill "$child" 2>/dev/null' HUP INT TERM
mkdir -p "$parent" && work=$(mktemp -d "$parent/thermite-rig.XXXXXXXX") ||
  fail "the rig cannot make a folder in $parent"
(
  umask 077
  printf %s "$THERMITE_TOKEN" >"$work/token" &&
    printf 'header = "Authorization: Bearer %s"\n' "$THERMITE_TOKEN" >"$work/header"
) && chmod 711 "$work" || fail "the rig cannot write in $parent"
unset THERMITE_TOKEN
if [ -n "$certificate" ]; then
  authority=$work/daemon.pem
  printf '%s\n' "$certificate" >"$authority"
  set -- --ca-file "$authority" "$@"
fi

deadline=$(($(date +%s) + 600))
while :; do
  run "$fetch" "$url/api/v1/rig/program" >"$work/code" 2>"$work/why"
  code=$(cat "$work/code")
  case $code in
    200) [ "$status" != 0 ] || break ;;
    "" | 000) ;;
    408 | 429 | 5??) echo "it answered $code" >"$work/why" ;;
    *) fail "$url answered $code for the rig's program: $(head -c 300 "$work/answer" | tr -d '\r\n')" ;;
  esac
  why="the rig cannot fetch its program from $url: $(grep -m 1 '^curl: ' "$work/why" || tail -n 1 "$work/why")"
  [ "$(date +%s)" -lt "$deadline" ] || fail "$why"
  printf '%s\n' "$why" >&2
  run sleep 5
done

mkdir "$work/program" && tar -xzf "$work/answer" -C "$work/program" 2>"$work/why" ||
  fail "the rig cannot unpack its program with tar and gzip: $(head -n 1 "$work/why")"
rm -f "$work/answer" "$work/header"
run "$work/program/thermited" rig --url "$url" --token-file "$work/token" --folder "$work/rig" \
  --give-up-after 10m "$@"
)sh";

}  // namespace

std::string daemon_url_for(const Site& site, const Home& home, const std::string& fallback) {
  if (!site.daemon_url.empty()) {
    std::string url = site.daemon_url;
    if (has_credentials(url)) throw BadInput("daemon_url must hold no user or password");
    if (http::host_of(url).empty() || url.find_first_of("?# \t\r\n") != std::string::npos)
      throw BadInput("daemon_url {} is not a URL such as https://lab.example.org:7460", in_quotes(url));
    while (url.ends_with('/')) url.pop_back();
    return url;
  }
  if (http::is_loopback(home.host))
    throw BadInput(
        "the daemon listens on {} only, where no other machine reaches it: change its `listen` setting, or "
        "give a daemon_url that leads to it",
        home.host);
  const bool is_everywhere = home.host == "0.0.0.0" || home.host == "::";
  if (is_everywhere && fallback.empty())
    throw BadInput("{} needs daemon_url, the URL by which a rig there reaches this daemon", site.url);
  return (home.certificate.empty() ? "http://" : "https://") +
         (is_everywhere ? fallback : http::format_address(home.host, home.port));
}

void check_daemon_url(const std::string& url, const Home& home, const std::stop_token& stop) {
  if (url.ends_with(fmt::format(":{}", home.port)) && url.starts_with("https:") == home.certificate.empty())
    throw BadInput("daemon_url is {}, but on that port the daemon serves {}", url,
                   home.certificate.empty() ? "plain HTTP" : "only HTTPS");
  try {
    const http::Response answer =
        http::send({.method = "GET", .target = url + "/healthz"},
                   {.total_seconds = kProbeSeconds, .stop = stop, .authority = home.certificate});
    if (answer.status / 100 == 3 || answer.status == 403 || answer.status == 404)
      throw BadInput("a rig could not use {}, which answers {}: {}", url, answer.status,
                     one_line(text_in(parse_object(answer.body), "detail")));
  } catch (const http::Unreachable& failure) {
    if (std::string_view(failure.what()).find("certificate") != std::string_view::npos)
      throw BadInput("a rig would not trust {}: {}; give a daemon_url that the certificate names", url,
                     failure.what());
  }
}

std::string bootstrap_script(const Site& site, const Home& home, const std::string& daemon_url) {
  if (!site.folder.empty() && !site.folder.starts_with('/'))
    throw BadInput("the folder {} must be an absolute path", in_quotes(site.folder));
  std::string flags;
  for (const std::string& flag : site.rig_flags) flags += " " + shell_quote(flag);
  return fmt::format("url={}\ncertificate={}\nparent={}\nset --{}\n{}", shell_quote(daemon_url),
                     shell_quote(daemon_url.starts_with("https:") ? home.certificate : ""),
                     site.folder.empty() ? "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}" : shell_quote(site.folder),
                     flags, kBootstrap);
}

}  // namespace thermite::rig
