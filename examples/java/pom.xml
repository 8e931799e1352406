<?xml version="1.0" encoding="UTF-8"?>
<!-- mvn package -Dsite=https://example.org/site -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>org.example</groupId>
  <artifactId>stream</artifactId>
  <version>1</version>

  <properties>
    <runtime.version>0.1.0</runtime.version>
    <maven.compiler.release>11</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <repositories>
    <repository>
      <id>llama-runtime</id>
      <url>${site}/releases/llama-runtime/${runtime.version}/maven</url>
      <releases><checksumPolicy>fail</checksumPolicy></releases>
    </repository>
  </repositories>

  <dependencies>
    <!-- Add one for each platform that the program is for. The group is the matrix's maven_group. -->
    <dependency>
      <groupId>org.example</groupId>
      <artifactId>llama-runtime-linux-x86_64</artifactId>
      <version>${runtime.version}</version>
    </dependency>
    <dependency>
      <groupId>net.java.dev.jna</groupId>
      <artifactId>jna</artifactId>
      <version>5.17.0</version>
    </dependency>
  </dependencies>

  <build>
    <finalName>stream</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.0</version>
        <executions>
          <execution>
            <goals><goal>shade</goal></goals>
            <configuration>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
                  <mainClass>Stream</mainClass>
                </transformer>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
