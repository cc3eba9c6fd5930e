import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/** Trust BUNDLE STORE: writes a bundle of certificates in the form that Java reads. */
public class Trust {
  public static void main(String[] paths) throws Exception {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(new FileInputStream(paths[0]))) {
      store.setCertificateEntry("c" + store.size(), each);
    }
    try (OutputStream file = new FileOutputStream(paths[1])) {
      store.store(file, "public".toCharArray());
    }
  }
}
