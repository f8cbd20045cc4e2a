import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Fetch blocking|selecting URL: prints the page, by either kind of socket. */
public class Fetch {
    public static void main(String[] words) throws Exception {
        URI place = URI.create(words[1]);
        if (words[0].equals("blocking")) {
            place.toURL().openStream().transferTo(System.out);
            return;
        }
        HttpRequest request = HttpRequest.newBuilder(place).build();
        System.out.print(
            HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
